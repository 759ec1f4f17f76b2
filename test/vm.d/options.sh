# shellcheck shell=bash disable=SC2034
# The runner's command line.

kernel=6.12 cpus=4 mem=3072 numa=1 append='' qemu_extra=() rw='' timeout=0 faithful=false paced=false
command=()

# check_number OPTION VALUE LEAST MOST
check_number() {
    if ! [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || (($2 < $3 || $2 > $4)); then
        die "$1 takes a whole number from $3 to $4, not '$2'"
    fi
}

set_option() {
    local words
    case $1 in
    --kernel) check_kernel "$2" && kernel=$2 ;;
    --cpus) check_number "$@" 1 255 && cpus=$2 ;;
    --mem) check_number "$@" 256 1048576 && mem=$2 ;;
    --numa) check_number "$@" 1 64 && numa=$2 ;;
    --timeout) check_number "$@" 1 999999999 && timeout=$2 ;;
    --append) append+=" $2" ;;
    --qemu) read -ra words <<<"${2//$'\n'/ }" && qemu_extra+=("${words[@]}") ;;
    --rw)
        [[ ! $rw ]] || die "--rw shares one directory, but was given twice"
        [[ -d $2 ]] || die "--rw takes a directory, and '$2' is none"
        rw=$(realpath -- "$2")
        [[ $rw != / ]] || die "--rw cannot share the root directory"
        ;;
    esac
}

parse_options() {
    local known='^--(kernel|cpus|mem|numa|append|qemu|rw|timeout)$'
    while [[ ${1:-} == -* && $1 != -- ]]; do
        if [[ $1 == --help || $1 == -h ]]; then
            show_help && exit
        elif [[ $1 == --faithful ]]; then
            faithful=true
            shift
        elif [[ $1 == --paced ]]; then
            paced=true
            shift
        elif ! [[ ${1%%=*} =~ $known ]]; then
            die "unknown option '$1': see --help"
        elif [[ $1 == *=* ]]; then
            set_option "${1%%=*}" "${1#*=}"
            shift
        else
            (($# > 1)) || die "$1 needs a value"
            set_option "$1" "$2"
            shift 2
        fi
    done
    if [[ ${1:-} == -- ]]; then shift; fi
    command=("$@")
    ((mem / numa >= 64)) || die "--mem $mem is too little for $numa nodes: each needs 64 MB"
}
