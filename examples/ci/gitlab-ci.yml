# Add to .gitlab-ci.yml, and set the four CI/CD variables. See docs/ci.md.
# Remove this job when Terraform has no Google resource left.
tf2kcc:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  id_tokens:
    GCP_ID_TOKEN:
      aud: https://iam.googleapis.com/$GCP_WORKLOAD_IDENTITY_PROVIDER
  cache:
    key: tf2kcc-$TF2KCC_GIT_REV
    paths: [.tf2kcc-bin]
    when: always
  before_script:
    - |
      test -x .tf2kcc-bin/bin/tf2kcc ||
        cargo install --locked --root .tf2kcc-bin --git "$TF2KCC_GIT_URL" --rev "$TF2KCC_GIT_REV" tf2kcc
    - |
      identity=$(mktemp -d)
      printf %s "$GCP_ID_TOKEN" >"$identity/token"
      export GOOGLE_APPLICATION_CREDENTIALS="$identity/credentials.json"
      cat >"$GOOGLE_APPLICATION_CREDENTIALS" <<JSON
      {
        "type": "external_account",
        "audience": "//iam.googleapis.com/$GCP_WORKLOAD_IDENTITY_PROVIDER",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.googleapis.com/v1/token",
        "credential_source": {"file": "$identity/token"},
        "service_account_impersonation_url": "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/$GCP_SERVICE_ACCOUNT:generateAccessToken"
      }
      JSON
  script:
    - >-
      .tf2kcc-bin/bin/tf2kcc migrate --check
      --report junit=tf2kcc-reports/junit.xml
      --report html=tf2kcc-reports/report.html
      --report json=tf2kcc-reports/report.json
  artifacts:
    when: always
    access: developer
    expose_as: Migration report
    paths: [tf2kcc-reports/]
    reports:
      junit: tf2kcc-reports/junit.xml

# It needs no credentials. With a project access token in TF2KCC_COMMENT_TOKEN it also comments.
tf2kcc-diff:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: tf2kcc-$TF2KCC_GIT_REV
    paths: [.tf2kcc-bin]
    when: always
  script:
    - |
      test -x .tf2kcc-bin/bin/tf2kcc ||
        cargo install --locked --root .tf2kcc-bin --git "$TF2KCC_GIT_URL" --rev "$TF2KCC_GIT_REV" tf2kcc
    - git fetch --quiet origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - >-
      .tf2kcc-bin/bin/tf2kcc diff "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --report junit=tf2kcc-diff/junit.xml
      --report html=tf2kcc-diff/diff.html
      --report markdown=tf2kcc-diff/diff.md
  after_script:
    - |
      if [ -n "$TF2KCC_COMMENT_TOKEN" ] && [ -f tf2kcc-diff/diff.md ]; then
        curl --fail --silent --output /dev/null --header "PRIVATE-TOKEN: $TF2KCC_COMMENT_TOKEN" \
          --data-urlencode body@tf2kcc-diff/diff.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    access: developer
    expose_as: What the edit will do
    paths: [tf2kcc-diff/]
    reports:
      junit: tf2kcc-diff/junit.xml
