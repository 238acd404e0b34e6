# Completion of dslc's command line, for bash. Where it offers nothing, bash offers file names.
_dslc() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
    local building='--size --cpu --target --gpu -I -O0 -O1 -g --trap-nan --diagnostics --help'
    case $COMP_CWORD,${COMP_WORDS[COMP_CWORD - 1]},$command,$word in
    1,*) choices='run build dump explore check library --help --version' ;;
    *,--emit,*) choices='exe obj static shared python ptx cubin' ;;
    *,--stage,*) choices='stable original optimized loops llvm asm ptx' ;;
    *,--target,*) choices='cpu cuda' ;;
    *,--cpu,*) choices='native x86-64 x86-64-v2 x86-64-v3 x86-64-v4' ;;
    *,--diagnostics,*) choices='text json' ;;
    *,library,*) choices=$("$1" library | cut -d '(' -f 1) ;;
    *,run,-*) choices="$building --interpret --entry -o --threads --bench --profile" ;;
    *,build,-*) choices="$building --triple -o --emit --python" ;;
    *,dump,-*) choices="$building --triple -o --stage --entry" ;;
    *,explore,-*) choices="$building --triple -o --entry" ;;
    *,check,-*) choices=$building ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _dslc dslc
