// The ready-made jobs, and what GitOps tools do with the output.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import YAML from "yaml";

import { BINARY, EXAMPLE, ROOT, project } from "./support.js";

/** @param {string} name */
const example = (name) => YAML.parse(fs.readFileSync(path.join(ROOT, "examples/ci", name), "utf8"));

/** A project whose manifests are current, with the binary where a job installs it. @param {string} root */
function checkout(root) {
  const made = project();
  made.report("json");
  fs.mkdirSync(made.file(`${root}/bin`), { recursive: true });
  fs.symlinkSync(BINARY, made.file(`${root}/bin/tf2kcc`));
  return made;
}

test("actionlint passes the workflow, with the action where it is copied to", () => {
  const { run, file } = project();
  fs.cpSync(path.join(ROOT, "examples/ci/github"), file(".github"), { recursive: true });
  fs.mkdirSync(file(".git"));
  const result = run("actionlint", []);
  assert.equal(result.status, 0, result.stdout + result.stderr);
});

test("the action writes the summary, and then fails on a blocked resource", () => {
  const { run, file } = checkout(".tf2kcc");
  const step = ["-eo", "pipefail", "-c", example("github/actions/tf2kcc/action.yml").runs.steps.at(-1).run];
  const variables = { HOME: file(""), COMMAND: "migrate", REPORTS: "reports", GITHUB_STEP_SUMMARY: file("summary") };
  assert.equal(run("bash", step, { ...variables, ARGUMENTS: "--check" }).status, 1);
  assert.match(fs.readFileSync(file("summary"), "utf8"), /### blocked/);
  assert.equal(run("bash", step, { ...variables, ARGUMENTS: "--exclude\n*.retries\n" }).status, 0);
  assert.equal(run("bash", step, { ...variables, ARGUMENTS: "" }).status, 1);
});

/** A checkout on a branch that changes an immutable field, with `main` in its origin. @param {string} root */
function pullRequest(root) {
  const made = checkout(root);
  const git = "git -c user.name=test -c user.email=test@example.com";
  const script = `echo '.tf2kcc*' >.gitignore; git init -qb main; git add .; ${git} commit -qm first; git checkout -qb edit
    sed -i 's/resourceID: /resourceID: other-/' "$(grep -rl 'kind: PubSubTopic$' kcc/manifests | head -n 1)"
    ${git} commit -qam edit; git remote add origin "file://$PWD"`;
  assert.equal(made.run("bash", ["-ec", script]).status, 0);
  return made;
}

test("each job runs diff, and fails on an edit that is refused", () => {
  const action = example("github/actions/tf2kcc/action.yml").runs.steps.at(-1).run;
  const [, , diff, , verdict] = example("cloudbuild.yaml").steps;
  for (const [root, script, summary] of [
    [".tf2kcc", action, "summary"],
    [".tf2kcc-bin", `set -e\n${example("gitlab-ci.yml")["tf2kcc-diff"].script.join("\n")}`, "tf2kcc-diff/diff.md"],
    [".tf2kcc-bin", `${diff.script}\n${verdict.script}`, "tf2kcc-reports/diff.md"],
  ]) {
    const { run, file } = pullRequest(root);
    const ofGitHub = { HOME: file(""), COMMAND: "diff", ARGUMENTS: "", REPORTS: "reports", GITHUB_STEP_SUMMARY: file("summary") };
    const bases = { GITHUB_BASE_REF: "main", CI_MERGE_REQUEST_DIFF_BASE_SHA: run("git", ["rev-parse", "main"]).stdout.trim(), _BASE_BRANCH: "main" };
    const result = run("bash", ["-c", script], { ...ofGitHub, ...bases });
    assert.equal(result.status, 1, result.stderr);
    assert.match(fs.readFileSync(file(summary), "utf8"), /^## tf2kcc diff.*\*\*refused\*\* `spec.resourceID`/s);
  }
});

test("the GitLab job writes its credentials and the artifact that it names", () => {
  const { run, file } = checkout(".tf2kcc-bin");
  const job = example("gitlab-ci.yml").tf2kcc;
  const script = [...job.before_script, 'cp "$GOOGLE_APPLICATION_CREDENTIALS" copy.json', ...job.script];
  const variables = { TMPDIR: file(""), GCP_ID_TOKEN: "jwt" };
  assert.equal(run("bash", ["-ec", script.join("\n")], variables).status, 1);
  assert.equal(fs.readFileSync(JSON.parse(fs.readFileSync(file("copy.json"), "utf8")).credential_source.file, "utf8"), "jwt");
  assert.ok(fs.existsSync(file(job.artifacts.reports.junit)));
});

test("Cloud Build fails only after the reports are kept", () => {
  const { run, file } = checkout(".tf2kcc-bin");
  const [, dryRun, , , verdict] = example("cloudbuild.yaml").steps;
  assert.equal(run("bash", ["-c", dryRun.script]).status, 0);
  assert.ok(fs.existsSync(file("tf2kcc-reports/report.html")));
  assert.equal(run("bash", ["-c", verdict.script]).status, 1);
});

test("the GitOps examples are YAML, and take only manifests/", () => {
  for (const name of ["argocd", "flux", "config-sync"]) {
    const documents = YAML.parseAllDocuments(fs.readFileSync(path.join(ROOT, `examples/gitops/${name}.yaml`), "utf8"));
    assert.deepEqual(documents.flatMap((it) => it.errors), []);
    const { spec } = documents[documents.length - 1].toJS();
    assert.match(spec.path ?? spec.source?.path ?? spec.git.dir, /kcc\/manifests$/);
  }
});

for (const layout of ["service", "project", "module", "source", "flat"]) {
  test(`kustomize builds the ${layout} layout, and changes no object`, () => {
    const { run, report, file } = project();
    report("json", "--state", EXAMPLE, "--layout", layout);
    const built = run("kustomize", ["build", "kcc/manifests"]);
    assert.equal(built.status, 0, built.stderr);
    const names = fs.readdirSync(file("kcc/manifests"), { recursive: true, encoding: "utf8" });
    const written = names
      .filter((name) => name.endsWith(".yaml") && !name.endsWith("kustomization.yaml"))
      .map((name) => YAML.parse(fs.readFileSync(file(`kcc/manifests/${name}`), "utf8")));
    assert.ok(written.length > 10);
    assert.deepEqual(new Set(YAML.parseAllDocuments(built.stdout).map((it) => it.toJS())), new Set(written));
  });
}

test("verify finds the labels of an overlay that would reach GCP", () => {
  const { run, report, file } = project();
  report("json");
  /** @param {Record<string, string>} pairs */
  const verified = (pairs) => {
    fs.writeFileSync(file("kustomization.yaml"), YAML.stringify({ resources: ["kcc/manifests"], labels: [{ pairs }] }));
    fs.writeFileSync(file("built.yaml"), run("kustomize", ["build"]).stdout);
    return run(BINARY, ["verify", "built.yaml"]).stdout;
  };
  assert.match(verified({ env: "prod" }), /label-changes/);
  assert.doesNotMatch(verified({ "app.kubernetes.io/instance": "prod" }), /label-changes/);
});
