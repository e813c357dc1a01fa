#!/bin/sh
# Submits one job to Slurm as an array of parts, and their join after it. Prints the join's job id.
#
#   slurm.sh PARTS OUTPUT VERB [ARGUMENT]...
#   slurm.sh 16 sphere.mp4 stitch --rig rig.pto front.mp4 back.mp4
#
# Every node needs frameweir on its PATH, and must see the inputs and OUTPUT's folder. Set the
# partition, account or time with the SBATCH_ variables. If a part fails, the join names it
# in OUTPUT.parts/join.log; submit the same command again, and only what is unfinished is done.
set -eu

if [ $# -lt 4 ]; then
    echo "usage: $0 PARTS OUTPUT VERB [ARGUMENT]..." >&2
    exit 2
fi
parts=$1 output=$2
logs=$(printf '%s.parts' "$output" | sed 's/%/%%/g')

mkdir -p -- "$output.parts"
array=$(sbatch --parsable --array="1-$parts" --output="$logs/%a.log" \
    "$(dirname "$0")/part.sbatch" "$@")
sbatch --parsable --job-name=frameweir-join --dependency="afterany:${array%%;*}" \
    --output="$logs/join.log" /dev/stdin "$output" <<'END'
#!/bin/sh
exec frameweir join -o "$1" -- "$1.parts"/*."${1##*.}"
END
