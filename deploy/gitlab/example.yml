# A project's .gitlab-ci.yml, with rundelta.yml copied to ci/. For the comment, set the masked variable GATE_TOKEN.
include:
  - local: ci/rundelta.yml

evals:
  extends: .rundelta-gate
  variables:
    GATE_SOURCE: https://gitlab.example.com/OWNER/rundelta.git
    GATE_SOURCE_REF: REF
    GATE_RESULTS: results.jsonl
  before_script:
    # The job goes on if the evals fail, so that the comment says so in place of an earlier "passed".
    - ./run-evals > results.jsonl || export GATE_EVALS=failure
