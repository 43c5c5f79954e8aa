#!/bin/bash
# Runs a script's sweeps as a job array, each task on a GPU of its own:
#
#   sbatch --array=0-15 gpulua.sbatch SCRIPT [flags]
#   gpulua merge results/JOB --out all.jsonl
#
# A task that is preempted or requeued goes on from its last row. Add your site's account, partition and modules.
#SBATCH --job-name=gpulua
#SBATCH --array=0-3
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

set -eu
results=${RESULTS:-results/${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}}

# --device cuda fails where there is no GPU. With no --device, such a node would run on its CPU.
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${GPULUA:-gpulua}" \
    --device cuda --shard auto --resume --out "$results/{shard}.jsonl" "$@"
