#!/bin/sh
# One part of a job, as a task of a Slurm array.
#
#   sbatch --array=1-16 part.sbatch 16 sphere.mp4 stitch --rig rig.pto front.mp4 back.mp4
#
# The number of parts is given apart from the array, so that --array=7 redoes one of them.
#SBATCH --job-name=frameweir
#SBATCH --gpus=1
#SBATCH --requeue
set -eu

parts=$1 output=$2
shift 2
mkdir -p -- "$output.parts"
exec frameweir "$@" --part "$SLURM_ARRAY_TASK_ID/$parts" \
    -o "$output.parts/$SLURM_ARRAY_TASK_ID.${output##*.}"
