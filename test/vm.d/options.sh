# shellcheck shell=bash disable=SC2034
# The runner's command line.

kernel=6.12 cpus=4 mem=3072 numa=1 append='' qemu_extra=() rw='' timeout=0 faithful=false paced=false
cpu_model='' el2='' acpi=false its=true
card_cores=0 card_mem=0 card_extra=() command=()

# check_number OPTION VALUE LEAST MOST
check_number() {
    if ! [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || (($2 < $3 || $2 > $4)); then
        die "$1 takes a whole number from $3 to $4, not '$2'"
    fi
}

set_card() {
    [[ $1 =~ ^([^,]+),([1-9][0-9]{0,5})([MG]?)$ ]] || die "--card takes CORES,MEM, such as 2,512 or 4,1G, not '$1'"
    card_cores=${BASH_REMATCH[1]} card_mem=${BASH_REMATCH[2]}
    if [[ ${BASH_REMATCH[3]} == G ]]; then card_mem=$((card_mem * 1024)); fi
    check_number "--card's CORES" "$card_cores" 1 64
    # More memory would have a hole.
    check_number "--card's MEM, in MB," "$card_mem" 64 2048
    ((card_mem % 2 == 0)) || die "--card's MEM takes a multiple of 2 MB, not $card_mem"
}

check_card() {
    if ((card_cores == 0)); then
        ((${#card_extra[@]} == 0)) || die "--card-qemu needs --card"
        return
    fi
    ! $paced || die "--card cannot be --paced: the two machines have no clock in common"
    ((numa == 1)) || die "--card cannot have --numa: QEMU cannot put several nodes in the one file that the card sees"
    ((mem <= 65536)) || die "--card reaches at most 65536 MB of the guest's memory, not --mem $mem"
}

set_option() {
    local words
    case $1 in
    --kernel) check_kernel "$2" && kernel=$2 ;;
    --cpus) check_number "$@" 1 255 && cpus=$2 ;;
    --cpu-model) cpu_model=$2 ;;
    --el2)
        [[ $2 =~ ^n?vhe$ ]] || die "--el2 takes vhe or nvhe, not '$2'"
        el2=$2
        ;;
    --mem) check_number "$@" 256 1048576 && mem=$2 ;;
    --numa) check_number "$@" 1 64 && numa=$2 ;;
    --timeout) check_number "$@" 1 999999999 && timeout=$2 ;;
    --append) append+=" $2" ;;
    --qemu) read -ra words <<<"${2//$'\n'/ }" && qemu_extra+=("${words[@]}") ;;
    --card) set_card "$2" ;;
    --card-qemu) read -ra words <<<"${2//$'\n'/ }" && card_extra+=("${words[@]}") ;;
    --rw)
        [[ ! $rw ]] || die "--rw shares one directory, but was given twice"
        [[ -d $2 ]] || die "--rw takes a directory, and '$2' is none"
        rw=$(realpath -- "$2")
        [[ $rw != / ]] || die "--rw cannot share the root directory"
        ;;
    esac
}

parse_options() {
    local known='^--(kernel|cpus|cpu-model|el2|mem|numa|append|qemu|card|card-qemu|rw|timeout)$'
    while [[ ${1:-} == -* && $1 != -- ]]; do
        if [[ $1 == --help || $1 == -h ]]; then
            show_help && exit
        elif [[ $1 == --faithful ]]; then
            faithful=true
            shift
        elif [[ $1 == --paced ]]; then
            paced=true
            shift
        elif [[ $1 == --acpi ]]; then
            acpi=true
            shift
        elif [[ $1 == --no-its ]]; then
            its=false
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
    check_board
    check_card
}
