# Compares a merge request's eval results with the target branch's, and keeps one comment up to date.
# Include this file, and let a job extend .rundelta-gate: see example.yml, and docs/ci.md for the variables.
.rundelta-gate:
  image: python:3.13
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GATE_JUNIT: rundelta-junit.xml
  script:
    - source_dir=$(mktemp -d)
    - git init --quiet "$source_dir"
    - git -C "$source_dir" fetch --quiet --depth 1 -- "$GATE_SOURCE" "$GATE_SOURCE_REF"
    - git -C "$source_dir" checkout --quiet FETCH_HEAD
    # The first is set only for merged results, where the second is too old.
    - export GATE_BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - export GATE_TARGET="${GATE_TARGET:-$CI_MERGE_REQUEST_TARGET_BRANCH_NAME}"
    - if [ "$GATE_TARGET" != "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" ]; then GATE_BASE=; fi
    - export GATE_COMMIT="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
    - export GATE_PULL_REQUEST="$CI_MERGE_REQUEST_IID" GATE_JOB="$CI_JOB_NAME" GATE_LOG_URL="$CI_JOB_URL"
    - python3 -E -X utf8 "$source_dir/deploy/ci/gate.py"
  artifacts:
    when: always
    reports:
      junit: $GATE_JUNIT
