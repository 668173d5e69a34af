use serde_json::{Value, json};

use crate::support::{Project, remove, with};

const DASHBOARD: &str = "google_monitoring_dashboard.a";
const CHANNEL: &str = "google_monitoring_notification_channel.a";

fn dashboard(changes: Value) -> Project {
    let whole = json!({
        "name": "projects/12/dashboards/ab-34", "etag": "e1", "displayName": "Shop",
        "gridLayout": {"columns": "2", "widgets": [
            {"blank": {}},
            {"alertChart": {"name": "projects/acme/alertPolicies/56"}},
            {"incidentList": {"policyNames": ["alertPolicies/56"]}},
            {"title": "Load", "xyChart": {"dataSets": [{"timeSeriesQuery": {"prometheusQuery": "up"}}]}},
        ]},
    });
    let text = with(whole, changes).to_string();
    Project::of(&[(
        DASHBOARD,
        json!({"id": "projects/12/dashboards/ab-34", "project": "acme", "dashboard_json": text}),
    )])
}

#[test]
fn a_dashboards_json_becomes_its_spec() {
    let project = dashboard(json!({}));
    let report = project.migrate(&[]);
    report.expect(DASHBOARD, "equal", &[]);
    report.finding(DASHBOARD, "always-writes");
    assert_eq!(
        project.spec(&report, DASHBOARD),
        json!({
            "resourceID": "ab-34", "projectRef": {"external": "acme"}, "displayName": "Shop",
            "gridLayout": {"columns": 2, "widgets": [
                {"blank": {}},
                {"alertChart": {"alertPolicyRef": {"external": "projects/acme/alertPolicies/56"}}},
                {"incidentList": {"policyRefs": [{"external": "alertPolicies/56"}]}},
                {"title": "Load", "xyChart": {"dataSets": [{"timeSeriesQuery": {"prometheusQuery": "up"}}]}},
            ]},
        })
    );
    project.edit(&report, DASHBOARD, |object| {
        remove(&mut object["spec"]["gridLayout"]["widgets"][3], "title")
    });
    project.verify(&[]).expect(DASHBOARD, "blocked", &["reset-when-omitted"]);
}

#[test]
fn what_a_dashboard_would_lose_blocks_it() {
    let widget = json!({"text": {"content": "Hi"}, "visibilityCondition": {"templateVariableCondition": {}}});
    for changes in
        [json!({"labels": {"team": "shop"}}), json!({"gridLayout": {"widgets": [widget]}})]
    {
        dashboard(changes).migrate(&[]).expect(DASHBOARD, "blocked", &["clears-setting"]);
    }
}

fn channel(changes: Value) -> Project {
    let path = "projects/acme/notificationChannels/78";
    let attributes = json!({
        "id": path, "name": path, "project": "acme", "display_name": "on-call", "type": "slack",
        "enabled": true, "labels": {"channel_name": "#ops"}, "user_labels": {"team": "shop"},
    });
    Project::of(&[(CHANNEL, with(attributes, changes))])
}

#[test]
fn a_channels_object_name_overwrites_its_display_name() {
    let project = channel(json!({}));
    let report = project.migrate(&[]);
    report.expect(CHANNEL, "equal", &[]);
    let object = project.object(&report, CHANNEL);
    assert_eq!(object["metadata"]["name"], "on-call");
    assert_eq!(object["metadata"]["labels"], json!({"team": "shop"}));
    assert_eq!(object["spec"]["resourceID"], "78");
    let renamed = channel(json!({"display_name": "On call"}));
    let report = renamed.migrate(&[]);
    report.expect(CHANNEL, "review", &["name-overwrites"]);
    let fix = report.finding(CHANNEL, "name-overwrites")["fix"].as_str().unwrap();
    assert!(fix.contains("`display_name = \"on-call\"`"), "{fix}");
    let accepted =
        "[[accept]]\ncode = 'name-overwrites'\nselect = ['type:*']\nreason = 'Only a caption.'";
    renamed.write("tf2kcc.toml", format!("version = 1\n{accepted}"));
    assert!(renamed.migrate(&[]).file(CHANNEL).starts_with("manifests/"));
}

#[test]
fn a_channels_credential_holds_it_back_and_stays_out_of_the_folder() {
    let cleared = &["clears-setting", "secret-left-out"][..];
    for (changes, verdict, codes) in [
        (
            json!({"sensitive_labels": [{"auth_token": "hunter2-token"}]}),
            "review",
            &["secret-needed"][..],
        ),
        (json!({"labels": {"auth_token": "hunter2-token"}}), "blocked", cleared),
        (json!({"labels": {"service_key": "hunter2-token"}}), "blocked", cleared),
        (
            json!({"sensitive_labels": [{"auth_token_wo_version": "1"}]}),
            "review",
            &["credential-not-resent"],
        ),
    ] {
        let project = channel(changes);
        project.migrate(&[]).expect(CHANNEL, verdict, codes);
        assert!(project.files("out").values().all(|text| !text.contains("hunter2")));
    }
}

#[test]
fn an_objective_has_its_period_in_seconds_and_its_service_as_a_path() {
    let (address, path) =
        ("google_monitoring_slo.a", "projects/12/services/shop/serviceLevelObjectives/up");
    let project = Project::of(&[(
        address,
        json!({
            "id": path, "name": path, "project": "acme", "service": "shop", "slo_id": "up", "goal": 0.99,
            "rolling_period_days": 28, "calendar_period": "", "basic_sli": [{"availability": [{"enabled": true}]}],
        }),
    )]);
    let report = project.migrate(&[]);
    report.expect_once_read(address, "equal", &[]);
    let spec = project.spec(&report, address);
    assert_eq!(spec["rollingPeriod"], "2419200s");
    assert_eq!(spec["serviceRef"]["external"], "projects/12/services/shop");
    assert_eq!(spec["serviceLevelIndicator"], json!({"basicSli": {"availability": {}}}));
    project.edit(&report, address, |object| remove(&mut object["spec"], "serviceLevelIndicator"));
    project.verify(&[]).expect_once_read(address, "review", &["not-stated"]);
}

#[test]
fn an_uptime_check_needs_review_only_for_status_codes_of_its_own() {
    let (address, path) =
        ("google_monitoring_uptime_check_config.a", "projects/acme/uptimeCheckConfigs/home-x1");
    for (class, verdict, codes) in [
        ("STATUS_CLASS_2XX", "equal", &[][..]),
        ("STATUS_CLASS_3XX", "review", &["not-expressible"]),
    ] {
        let project = Project::of(&[(
            address,
            json!({
                "id": path, "name": path, "project": "acme", "display_name": "Home", "timeout": "10s", "period": "60s",
                "checker_type": "STATIC_IP_CHECKERS",
                "monitored_resource": [{"type": "uptime_url", "labels": {"host": "example.com"}}],
                "http_check": [{
                    "path": "/", "port": 443, "use_ssl": true, "request_method": "GET",
                    "accepted_response_status_codes": [{"status_class": class, "status_value": 0}],
                }],
            }),
        )]);
        let report = project.migrate(&[]);
        report.expect(address, verdict, codes);
        assert_eq!(
            project.spec(&report, address)["monitoredResource"]["filterLabels"]["host"],
            "example.com"
        );
    }
}
