# Copy to .github/workflows, and set the four repository variables. See docs/ci.md.
name: tf2kcc

on:
  pull_request:
  # Code scanning compares a pull request with its base, and this also fills the cache.
  push:
    branches: [main]

permissions: {}

concurrency:
  group: tf2kcc-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tf2kcc:
    strategy:
      fail-fast: false
      matrix:
        # Remove the first entry when Terraform has no Google resource left.
        include:
          - { command: migrate, arguments: --check, title: "## tf2kcc:" }
          - { command: diff, arguments: "", title: "## tf2kcc diff" }
    # A fork's pull request gets no identity token.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write # to sign in to Google Cloud
      pull-requests: write # to post the summary
      security-events: write # to upload the SARIF
      actions: read # the same, in a private repository
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # `diff` needs the merge base
          persist-credentials: false

      - uses: google-github-actions/auth@v3
        if: ${{ matrix.command == 'migrate' }}
        with:
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GCP_SERVICE_ACCOUNT }}

      - uses: ./.github/actions/tf2kcc
        with:
          git-url: ${{ vars.TF2KCC_GIT_URL }}
          git-rev: ${{ vars.TF2KCC_GIT_REV }}
          command: ${{ matrix.command }}
          arguments: ${{ matrix.arguments }}

      - name: Keep the reports
        if: ${{ !cancelled() && hashFiles('tf2kcc-reports/*') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: tf2kcc-${{ matrix.command }}
          path: tf2kcc-reports

      - name: Post the summary, or update the one that is there
        if: ${{ !cancelled() && github.event.pull_request && hashFiles('tf2kcc-reports/summary.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          TITLE: ${{ matrix.title }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.TITLE))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@tf2kcc-reports/summary.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@tf2kcc-reports/summary.md
          fi

      # Remove this step if the repository has no code scanning.
      - name: Mark the findings in the code
        if: ${{ !cancelled() && hashFiles('tf2kcc-reports/report.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: tf2kcc-reports/report.sarif
          category: ${{ matrix.command == 'diff' && 'tf2kcc-diff' || 'tf2kcc' }}
