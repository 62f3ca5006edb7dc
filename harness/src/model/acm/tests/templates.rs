use super::*;

fn hub() -> [Object; 3] {
    [
        east(),
        core("ConfigMap", "fleet/trust", r#"data: {ca: "one\ntwo\n", size: "3"}"#),
        core("Secret", "fleet/login", "data: {word: aHVzaA==}"),
    ]
}

fn spoke() -> [Object; 4] {
    [
        core("ConfigMap", "shop/facts", r#"data: {domain: apps.east.test, release: 4.20.3, lines: "a\nb"}"#),
        core("Secret", "shop/login", "data: {word: aHVzaA==}"),
        core("Namespace", "shop", ""),
        of_clusters("ClusterClaim", "region", "spec: {value: eu}"),
    ]
}

fn policy_with(text: &str) -> Value {
    let mut object = core("Thing", "shop/a", "").into_value();
    object["spec"] = json!({"items": [{"value": text, "zone": 1}]});
    policy(&[configuration("one", must_have(&[object.into()]))])
}

fn value_in(policy: Value) -> Resolved<Value> {
    ask(policy, &hub(), &spoke()).remove(0).map(|demand| demand.object.at("/spec/items/0/value").clone())
}

fn assert_gives(cases: &[(&str, Value)]) {
    for (text, value) in cases {
        assert_eq!(value_in(policy_with(text)).as_ref(), Ok(value), "{text}");
    }
}

#[test]
fn the_hub_resolves_its_own_actions_and_leaves_the_spokes() {
    assert_gives(&[
        (r#"{{hub .ManagedClusterName hub}}-{{ fromClusterClaim "region" }}"#, json!("east-eu")),
        (r#"{{ upper "{{hub .ManagedClusterLabels.tier hub}}" }}"#, json!("EDGE")),
        (r#"a {{hub- index .ManagedClusterLabels "absent" -hub}} b"#, json!("ab")),
        (
            r#"{{hub (lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" "east").kind hub}}"#,
            json!("ManagedCluster"),
        ),
        (r#"{{hub fromSecret "" "login" "word" hub}}"#, json!("aHVzaA==")),
        (r#"{{hub "plain" | protect hub}}"#, json!("plain")),
    ]);
}

#[test]
fn a_result_is_text_unless_a_function_gives_it_a_type() {
    assert_gives(&[
        (r#"{{hub fromConfigMap "" "trust" "size" hub}}"#, json!("3")),
        (r#"{{hub fromConfigMap "" "trust" "size" | toInt hub}}"#, json!(3)),
        (r#"{{ "True" | toBool }}"#, json!(true)),
        (r#"{{ "[1, no]" | toLiteral }}"#, json!([1, "no"])),
        (r#"{{hub copySecretData "fleet" "login" hub}}"#, json!({"word": "aHVzaA=="})),
        (r#"{{ copySecretData "shop" "login" }}"#, json!({"word": "aHVzaA=="})),
    ]);
}

#[test]
fn autoindent_keeps_lines_inside_their_block() {
    assert_gives(&[
        ("{{hub fromConfigMap \"\" \"trust\" \"ca\" | autoindent hub}}\n", json!("one\ntwo\n")),
        ("top:\n  {{ fromConfigMap \"shop\" \"facts\" \"lines\" | autoindent }}\n", json!("top:\n  a\n  b\n")),
    ]);
}

#[test]
fn text_beside_a_template_is_kept_as_it_is() {
    for text in
        ["", "no", "1.10", "0644", "a: b", "it's", " lead", "- x", "a\tb", "one \ntwo", "\n  x\n\n", "  a\nb", "\n", "é #"]
    {
        let object = json!({"list": [text, [text], {}], "map": {text: text}, "run": "{{ 1 }}"});
        let resolved = template::resolve(&object, template::Scope::spoke(&Lookups::default(), json!({}))).unwrap().unwrap();
        assert_eq!(resolved, json!({"list": [text, [text], {}], "map": {text: text}, "run": "1"}));
    }
}

#[test]
fn lookups_and_sprig_answer_as_in_go() {
    let facts = r#"(lookup "v1" "ConfigMap" "shop" "facts").data"#;
    for (text, result) in [
        (format!(r#"{{{{ (split "." {facts}.domain)._1 }}}}"#).as_str(), "east"),
        (&format!(r#"{{{{ printf "%d.%d" (semver {facts}.release).Major (semver "v4.20").Minor }}}}"#), "4.20"),
        (r#"{{ if lookup "v1" "Namespace" "" "absent" }}a{{ else }}b{{ end }}"#, "b"),
        (r#"{{ (lookup "v1" "Namespace" "" "absent").metadata.name }}"#, "<no value>"),
        (r#"{{ (lookup "v1" "Namespace" "" "absent").metadata.name | default "x" }}"#, "x"),
        (r#"{{ eq (lookup "v1" "Namespace" "" "absent").metadata.name "x" }}"#, "false"),
        (r#"{{ fromSecret "shop" "login" "word" | base64dec }}{{ fromConfigMap "shop" "facts" "absent" }}"#, "hush"),
        (r#"{{ semverCompare ">= 4.14, <5" "4.20.3" }} {{ semverCompare "4.19 || !=4.20.3" "4.20.3" }}"#, "true false"),
        (
            r#"{{ dig "a" "b" 0 (dict "a" (dict "b" 2)) | add 1 }} {{ list 1 "x" | toJson }} {{ trunc -2 "abc" }}"#,
            r#"3 [1,"x"] bc"#,
        ),
        (
            r#"{{ .ObjectNamespace }}/{{ .ObjectName }} {{ eq (len (list 1)) (atoi "1") }} {{ has 1 (until 2) }}"#,
            "shop/a true true",
        ),
    ] {
        assert_gives(&[(text, json!(result))]);
    }
}

#[test]
fn what_acm_refuses_fails_and_what_the_model_lacks_is_unsupported() {
    for text in [
        r#"{{hub fromConfigMap "shop" "facts" "domain" hub}}"#,
        r#"{{hub lookup "v1" "Namespace" "" "shop" hub}}"#,
        r#"{{hub fromSecret "" "absent" "word" hub}}"#,
        r#"{{hub .ManagedClusterName }}"#,
        r#"{{ .ManagedClusterName }}"#,
        r#"{{ (lookup "v1" "Namespace" "" "absent").metadata.name | upper }}"#,
        r#"{{ "a" | protect }}"#,
        r#"{{ if true }}"#,
    ] {
        assert!(matches!(value_in(policy_with(text)), Err(Unresolved::Failed(_))), "{text}");
    }
    for text in
        ["{{ now }}", r#"{{ fromClusterClaim "id.openshift.io" }}"#, "{{ until 99999999 }}", "{{ range 99999999 }}{{ end }}"]
    {
        assert!(matches!(value_in(policy_with(text)), Err(Unresolved::Unsupported(_))), "{text}");
    }
}

#[test]
fn a_failure_quotes_no_secret() {
    for text in [r#"{{ fromSecret "shop" "login" "word" | fail }}"#, r#"{{ fail "{{hub fromSecret "" "login" "word" hub}}" }}"#] {
        assert!(!value_in(policy_with(text)).unwrap_err().to_string().contains("aHVzaA"), "{text}");
    }
}

#[test]
fn the_annotation_turns_templates_off() {
    let mut policy = policy_with("{{ now }}");
    let annotations = json!({"policy.open-cluster-management.io/disable-templates": "true"});
    policy["spec"]["policy-templates"][0]["objectDefinition"]["metadata"]["annotations"] = annotations;
    assert_eq!(value_in(policy), Ok(json!("{{ now }}")));
}

#[test]
fn raw_text_can_make_any_number_of_objects() {
    let raw = r#"{{- range (lookup "v1" "ConfigMap" "shop" "").items }}
- complianceType: musthave
  objectDefinition:
    apiVersion: v1
    kind: Secret
    metadata: {name: {{ .metadata.name }}-{{hub .ManagedClusterName hub}}, namespace: shop}
{{- end }}
"#;
    let policy = policy(&[configuration("one", json!({"object-templates-raw": raw}))]);
    assert_eq!(outline(&ask(policy.clone(), &[], &spoke())), ["Secret/shop/facts-east"]);
    assert!(ask(policy, &[], &[]).is_empty());
}
