# Copy this folder to .github/actions/tf2kcc in the repository that holds tf2kcc.toml.
name: tf2kcc
description: Checks a migration to Config Connector, or an edit of its manifests, and writes the reports. It changes nothing.

inputs:
  git-url:
    description: The Git repository to build tf2kcc from
    required: true
  git-rev:
    description: The commit or tag to build. The binary is cached under it, so give no branch
    required: true
  command:
    description: Either `migrate`, which runs as a dry run, or `diff`
    default: migrate
  arguments:
    description: More arguments for the command, one a line
    default: --check
  reports:
    description: The folder for summary.md, report.html, report.json, report.sarif and junit.xml
    default: tf2kcc-reports

runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache@v4
      with:
        path: ~/.tf2kcc
        key: tf2kcc-${{ runner.os }}-${{ runner.arch }}-${{ inputs.git-rev }}

    - name: Build tf2kcc
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        GIT_URL: ${{ inputs.git-url }}
        GIT_REV: ${{ inputs.git-rev }}
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --root ~/.tf2kcc --git "$GIT_URL" --rev "$GIT_REV" tf2kcc

    - name: Run tf2kcc
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        COMMAND: ${{ inputs.command }}
        REPORTS: ${{ inputs.reports }}
      run: |
        mapfile -t arguments < <(grep . <<<"$ARGUMENTS")
        if [ "$COMMAND" = migrate ]; then arguments+=(--dry-run); fi
        status=0
        ~/.tf2kcc/bin/tf2kcc "$COMMAND" "${arguments[@]}" \
          --report "markdown=$REPORTS/summary.md" \
          --report "html=$REPORTS/report.html" \
          --report "json=$REPORTS/report.json" \
          --report "sarif=$REPORTS/report.sarif" \
          --report "junit=$REPORTS/junit.xml" || status=$?
        if [ -f "$REPORTS/summary.md" ]; then cat "$REPORTS/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
