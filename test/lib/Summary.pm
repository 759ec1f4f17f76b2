# A formatter for prove: a line for each test, then its failures, and at the end `N passed, N failed`.
package Summary;

use v5.36;
use parent 'TAP::Formatter::Base';

my $diagnostics_shown = 40;
my $errors_shown = 100;
my %total = (passed => 0, failed => 0, skipped => 0);

sub prepare { STDOUT->autoflush }

sub open_test ($self, $title, $parser) {
    return bless {title => $title, parser => $parser, verbose => $self->verbose, notes => [], failures => []};
}

# A script prints its reasons after a failed check, and a program of cases before it.
sub result ($test, $result) {
    if ($result->is_test) {
        my $follows_failure = $test->{has_just_failed};
        $test->{has_just_failed} = !$result->is_ok;
        push $test->{failures}->@*, take_notes($test) if $follows_failure || !$result->is_ok;
        push $test->{failures}->@*, $result->raw if !$result->is_ok;
        $test->{notes} = [];
    }
    elsif (!$result->is_plan && $result->raw !~ / took \d+ m?s$/) {
        push $test->{notes}->@*, $result->raw;
    }
}

sub take_notes ($test) {
    my @notes = splice $test->{notes}->@*;
    splice @notes, $diagnostics_shown / 2, -$diagnostics_shown / 2, '# ...' if @notes > $diagnostics_shown;
    return @notes;
}

# What went wrong apart from the checks. It counts as one more failure.
sub problem ($test) {
    my $parser = $test->{parser};
    return 'timed out' if $parser->exit == 124;
    return 'the guest failed' if $parser->exit == 125 && $test->{title} =~ /@/;
    return 'ended with status ' . $parser->exit if $parser->wait && !$parser->failed;
    return join ' ', $parser->parse_errors if !$parser->failed;
    return $parser->is_good_plan ? '' : 'stopped short';
}

sub lines_of ($path) {
    open my $file, '<', $path or return;
    chomp(my @lines = <$file>);
    return @lines;
}

sub close_test ($test) {
    my ($parser, $problem, $log) = ($test->{parser}, problem($test), "$ENV{NAGI_LOGS}/$test->{title}");
    my %count = (passed => $parser->passed - $parser->skipped,
                 failed => (grep { $_ <= $parser->tests_run } $parser->failed) + !!$problem,
                 skipped => $parser->skipped + !!$parser->skip_all);
    $total{$_} += $count{$_} for keys %count;

    printf "%-4s %-36s %4d passed%s (%.0f s)%s\n", $count{failed} ? 'FAIL' : 'ok', $test->{title}, $count{passed},
        join('', map { $count{$_} ? ", $count{$_} $_" : () } qw(failed skipped)),
        $parser->end_time - $parser->start_time, $problem && ": $problem";
    if ($test->{verbose}) {
        say "     $_" for lines_of("$log.out"), lines_of("$log.err");
    }
    elsif ($count{failed}) {
        my @errors = lines_of("$log.err");
        splice @errors, 0, -$errors_shown if @errors > $errors_shown;
        say "     $_" for $test->{failures}->@*, take_notes($test), @errors, "logs: $log.*";
    }
}

sub summary ($self, $aggregate, @) {
    my @failed = grep { ($aggregate->parsers($_))[0]->has_problems } $aggregate->descriptions;
    say "failed: @failed" if @failed;
    say "$total{skipped} skipped" if $total{skipped};
    say "$total{passed} passed, $total{failed} failed";
}

1;
