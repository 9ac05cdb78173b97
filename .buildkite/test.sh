#!/usr/bin/env bash
# Fetches the pinned revision of Buildkite's pipeline schema, then runs every check.
set -euo pipefail

schema_dir=$(mktemp -d)
trap 'rm -rf "$schema_dir"' EXIT
git clone --quiet https://github.com/buildkite/pipeline-schema.git "$schema_dir"
git -C "$schema_dir" checkout --quiet 829d2f7

PIPELINE_GEN_PIPELINE_SCHEMA=$schema_dir/schema.json .ci/run
