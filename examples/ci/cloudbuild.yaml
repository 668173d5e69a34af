# For a pull-request trigger with a read-only service account. Give the trigger the substitutions
# _TF2KCC_GIT_URL, _TF2KCC_GIT_REV and _REPORT_BUCKET. See docs/ci.md.
# With the trigger's option to send build logs to GitHub, the pull request's check shows both reports.
steps:
  - id: build
    name: rust:1.95
    env: ["GIT_URL=${_TF2KCC_GIT_URL}", "GIT_REV=${_TF2KCC_GIT_REV}"]
    script: |
      #!/usr/bin/env bash
      cargo install --locked --root .tf2kcc-bin --git "$GIT_URL" --rev "$GIT_REV" tf2kcc

  # A failed step would end the build, and the reports matter most when the check fails.
  - id: dry-run
    name: rust:1.95
    script: |
      #!/usr/bin/env bash
      .tf2kcc-bin/bin/tf2kcc migrate --check \
        --report html=tf2kcc-reports/report.html \
        --report markdown=tf2kcc-reports/summary.md \
        --report json=tf2kcc-reports/report.json
      status=$?
      echo "$status" >.tf2kcc-status
      [ "$status" -le 1 ]

  # The trigger checks out one commit. To fetch from a private repository, give this step a credential.
  - id: diff
    name: rust:1.95
    env: ["_BASE_BRANCH=${_BASE_BRANCH}"]
    script: |
      #!/usr/bin/env bash
      git fetch --quiet --depth 1000 origin "$(git rev-parse HEAD)" "+$_BASE_BRANCH:refs/remotes/origin/$_BASE_BRANCH" || exit
      .tf2kcc-bin/bin/tf2kcc diff \
        --report html=tf2kcc-reports/diff.html \
        --report markdown=tf2kcc-reports/diff.md
      status=$?
      echo "$status" >>.tf2kcc-status
      [ "$status" -le 1 ]

  - id: keep-reports
    name: gcr.io/google.com/cloudsdktool/google-cloud-cli:slim
    entrypoint: gcloud
    args: [storage, cp, "tf2kcc-reports/*", "gs://${_REPORT_BUCKET}/${BUILD_ID}/"]

  - id: verdict
    name: rust:1.95
    script: |
      #!/usr/bin/env bash
      exit "$(sort .tf2kcc-status | tail -n 1)"

options:
  logging: CLOUD_LOGGING_ONLY
  machineType: E2_HIGHCPU_8
timeout: 1800s
