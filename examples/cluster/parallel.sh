#!/bin/bash
# Spreads one job over this machine's GPUs with GNU parallel, and joins its parts.
#
#   parallel.sh GPUS PARTS OUTPUT VERB [ARGUMENT]...
#   parallel.sh 0,1,2,3 16 sphere.mp4 stitch --rig rig.pto front.mp4 back.mp4
#
# A GPU that is listed twice does two parts at a time. A part that fails is tried twice more. The
# parts stay in OUTPUT.parts, so the same command resumes a job that was cut off.
set -eu

if [ $# -lt 5 ]; then
    echo "usage: $0 GPUS PARTS OUTPUT VERB [ARGUMENT]..." >&2
    exit 2
fi

# The job travels in the environment, where parallel does not take its braces for its own.
export GPUS=$1 PARTS=$2 OUTPUT=$3
shift 3
JOB=$(printf '%q ' "$@")
export JOB

do_part() {
    local number=$1 gpu
    gpu=$(cut -d, -f"$2" <<<"$GPUS")
    eval "set -- $JOB"
    CUDA_VISIBLE_DEVICES=$gpu frameweir "$@" --part "$number/$PARTS" \
        -o "$OUTPUT.parts/$number.${OUTPUT##*.}" ||
        [ $? = 4 ] # finished, from a damaged input: the join says so, and a retry would not help
}
export -f do_part

mkdir -p -- "$OUTPUT.parts"
seq "$PARTS" | PARALLEL_SHELL=bash parallel --jobs "$(tr , '\n' <<<"$GPUS" | wc -l)" --retries 3 \
    --line-buffer --tag do_part {} '{%}'
frameweir join -o "$OUTPUT" -- "$OUTPUT.parts"/*."${OUTPUT##*.}"
