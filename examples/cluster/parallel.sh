#!/bin/bash
# Spreads one job over this machine's GPUs with GNU parallel, and joins its parts.
#
#   parallel.sh GPUS PARTS OUTPUT VERB [ARGUMENT]...
#   parallel.sh 0,1,2,3 16 sphere.mp4 stitch --rig rig.pto front.mp4 back.mp4
#
# A GPU that is listed twice does two parts at a time. A part that fails is tried twice more. The
# parts stay in OUTPUT.parts, so the same command resumes a job that was cut off. The status is 4
# if the result was made from an input that is cut short or damaged.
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
    local part=$OUTPUT.parts/$number.${OUTPUT##*.} status=0
    [ -e "$part" ] || rm -f -- "$OUTPUT.parts/$number.damaged"
    CUDA_VISIBLE_DEVICES=$gpu frameweir "$@" --part "$number/$PARTS" -o "$part" || status=$?
    [ $status = 4 ] || return $status
    : >"$OUTPUT.parts/$number.damaged"
}
export -f do_part

mkdir -p -- "$OUTPUT.parts"
seq "$PARTS" | PARALLEL_SHELL=bash parallel --jobs "$(tr , '\n' <<<"$GPUS" | wc -l)" --retries 3 \
    --line-buffer --tag do_part {} '{%}'
frameweir join -o "$OUTPUT" -- "$OUTPUT.parts"/*."${OUTPUT##*.}"
for mark in "$OUTPUT.parts"/*.damaged; do
    [ ! -e "$mark" ] || exit 4
done
