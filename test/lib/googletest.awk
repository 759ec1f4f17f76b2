# Turns GoogleTest's output into TAP.

function report(result, directive) {
    sub(/ \([0-9]+ ms\)$/, "")
    print result, ++count, "-", substr($0, 14) directive
}

/^\[=+\] Running [1-9]/ { print "1.." $3 }
/^\[=+\] [0-9]+ .* ran\./ { exit }
match($0, /\[       OK \] /) { $0 = substr($0, RSTART); report("ok") }
match($0, /\[  FAILED  \] /) { $0 = substr($0, RSTART); report("not ok") }
match($0, /\[  SKIPPED \] /) { $0 = substr($0, RSTART); report("ok", " # SKIP") }
!/^\[[-= A-Z]+\]|^$|^Running main/ { print "# " $0 }
