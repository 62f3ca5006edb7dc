use super::*;

/// `^` marks where Helm's error points. `{}` in `error` stands for those places, in order.
fn blamed(template: &str, helpers: &str, error: &str) -> Option<String> {
    let (mut library, mut error) = (Library::default(), error.to_owned());
    for (file, text) in [("templates/a.yaml", template), ("templates/_h.tpl", helpers)] {
        library.add_file(file, &text.replace('^', ""));
        if let Some((before, _)) = text.split_once('^') {
            let (line, column) = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap().len());
            error = error.replacen("{}", &format!("c/{file}:{line}:{column}"), 1);
        }
    }
    explain(&library, &error).map(|reliance| format!("{} {}", reliance.feature, reliance.place))
}

const RAISES: &str = "Error: execution error at ({}): no key\n\nUse --debug flag to render out invalid YAML";
const NIL: &str = r#"Error: template: {}: executing "c/templates/a.yaml" at <x>: nil pointer evaluating interface {}.key"#;
const LOOK: &str = "{{- $s := lookup \"v1\" \"Secret\" .Release.Namespace \"}}\" -}}\n";

#[test]
fn a_failure_that_depends_on_a_lookup_names_it() {
    let cases = [
        ("{{ $s^.data.key }}", NIL),
        ("{{ $d := $s.data }}é{{ $d^.key.a | quote }}", NIL),
        ("{{ ^index $s.data \"key\" }}", "template: {}: executing \"a\" at <index>: error calling index: index of untyped nil"),
        ("{{ $s.data | indent ^4 }}", "template: {}: executing \"a\" at <4>: wrong type for value; expected string"),
        ("{{ ^required \"no key\" $s.data }}", RAISES),
        ("{{ .Values.key | default $s.data | ^required \"no key\" }}", RAISES),
        ("{{ if not $s }}{{ ^fail \"no key\" }}{{ end }}", RAISES),
        ("{{ if $s }}a{{ else if .Values.b }}b{{ else -}}\n{{ ^required \"no key\" .Values.key }}{{ end }}", RAISES),
        ("{{ with $s }}{{ .data }}{{ else }}{{ ^fail \"no key\" }}{{ end }}", RAISES),
        ("{{ $k := \"\" }}{{ range $s.items }}{{ $k = \"a\" }}{{ end }}{{ ^required \"no key\" $k }}", RAISES),
        ("{{ $d := dict }}{{ $_ := set $d \"k\" $s }}{{ ^required \"no key\" $d.k }}", RAISES),
        ("{{ or $s (^fail \"no key\") }}", RAISES),
    ];
    for (text, error) in cases {
        assert_eq!(blamed(&format!("{LOOK}{text}"), "", error).as_deref(), Some("lookup templates/a.yaml:1"), "{text}");
    }
    assert!(blamed("{{ (lookup \"v1\" \"Secret\" \"a\" ^\"b\").data.key }}", "", NIL).is_some());
}

#[test]
fn a_failure_beside_a_lookup_is_not_blamed_on_it() {
    let cases = [
        ("{{ ^required \"no key\" .Values.key }}", RAISES),
        ("{{ if $s }}{{ $s.data }}{{ end }}{{ ^required \"no key\" .Values.key }}", RAISES),
        ("{{ printf \"%s%s\" $s (^required \"no key\" .Values.key) }}", RAISES),
        ("{{ $s.data | default (^required \"no key\" .Values.key) }}", RAISES),
        ("{{ ^required \"no key\" .Values.key | default $s }}", RAISES),
        ("{{ if .Values.on }}{{ ^fail (printf \"no %s\" $s) }}{{ end }}", RAISES),
        ("{{ printf \"%s%s\" $s .Values^.a.key }}", NIL),
        ("{{ (merge $s .Values^.a.key).other }}", NIL),
        ("{{ $s = .Values.key }}{{ ^required \"no key\" $s }}", RAISES),
        ("{{ $k := .Values.key }}{{ if $s }}{{ $k := $s }}{{ end }}{{ ^required \"no key\" $k }}", RAISES),
        ("{{/* {{ if $s }} */}}{{ ^required \"no key\" .Values.lookup }}", RAISES),
        ("{{ with dict \"s\" $s \"v\" .Values }}{{ ^required \"no key\" .v.key }}{{ end }}", RAISES),
        ("a: {{ $s }}", "Error: YAML parse error on c/templates/a.yaml: error converting YAML to JSON"),
    ];
    for (text, error) in cases {
        assert_eq!(blamed(&format!("{LOOK}{text}"), "", error), None, "{text}");
    }
}

#[test]
fn a_helper_is_followed_both_ways() {
    let helpers = r#"{{ define "found" }}{{ if lookup "v1" "Secret" "a" "b" }}yes{{ end }}{{ end }}
{{ define "both" }}{{ required "no domain" .Values.domain }}{{ include "inner" . }}{{ include "both" . }}{{ end }}
{{ define "inner" }}{{ if not (include "found" .) }}{{ fail (printf "no %s in %s" "key" .a) }}{{ end }}{{ end }}
{{ define "given" }}{{ required "no key" .secret }}{{ required "no domain" .context.Values.domain }}{{ end }}
{{ define "twice" }}{{ required "no key" (include "found" .) }}{{ required "no key" .Values.key }}{{ end }}"#;
    let raises = |words: &str| RAISES.replace("no key", words);
    let (in_helper, in_file) = (Some("lookup templates/_h.tpl:1"), Some("lookup templates/a.yaml:1"));
    let given = format!("{LOOK}{{{{ ^include \"given\" (dict \"secret\" $s \"context\" $) }}}}");
    let cases = [
        ("{{ include \"found\" . | ^required \"no key\" }}", "no key", in_helper),
        ("{{ ^include \"both\" . | nindent 2 }}", "no key in shop", in_helper),
        ("{{ ^include \"both\" . }}", "no domain", None),
        (&given, "no key", in_file),
        (&given, "no domain", None),
        ("{{ ^include \"twice\" . }}", "no key", None),
    ];
    for (text, words, expected) in cases {
        assert_eq!(blamed(text, helpers, &raises(words)).as_deref(), expected, "{text}: {words}");
    }
    let nested = format!("template: {{}}: executing \"a\" at <include \"h\" .>: error calling include: {}", &NIL[7..]);
    let call = format!("{LOOK}{{{{ ^include \"h\" (list $ $s) }}}}");
    for (index, expected) in [(1, in_file), (0, None)] {
        let helper = format!("{{{{ define \"h\" }}}}{{{{ (index . ^{index}).data.key }}}}{{{{ end }}}}");
        assert_eq!(blamed(&call, &helper, &nested).as_deref(), expected);
    }
}

#[test]
fn the_other_features_are_named_and_helms_version_goes_first() {
    let cases = [
        ("not $.Release.IsUpgrade", ".Release.IsUpgrade"),
        (".Release.IsInstall", ".Release.IsInstall"),
        ("lt .context.Release.Revision 2", ".Release.Revision"),
        ("empty (getHostByName \"db\")", "getHostByName"),
        ("and .Release.IsInstall (semverCompare \"<3.19.2\" .Capabilities.HelmVersion.Version)", ".Capabilities.HelmVersion"),
    ];
    for (condition, feature) in cases {
        let text = format!("\n{{{{ if {condition} }}}}\n{{{{ ^fail \"no key\" }}}}{{{{ end }}}}");
        assert_eq!(blamed(&text, "", RAISES), Some(format!("{feature} templates/a.yaml:2")));
    }
}

#[test]
fn a_subchart_is_found_under_its_alias_and_another_charts_error_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let write = |file: &str, text: &str| crate::files::write(&folder.path().join(file), text).unwrap();
    write("Chart.yaml", "name: c\ndependencies: [{name: db, alias: store}]");
    write("charts/any/Chart.yaml", "name: db");
    write("charts/any/templates/a.yaml", "{{ include (print $.Template.BasePath \"/b.yaml\") . | sha256sum }}");
    write("charts/any/templates/b.yaml", "\n{{ required \"no key\" (lookup \"v1\" \"Secret\" \"a\" \"b\") }}");
    let place = |chart: &str| {
        let error = RAISES.replace("{}", &format!("{chart}/charts/store/templates/a.yaml:1:3"));
        reliance(folder.path(), &error).map(|reliance| reliance.place)
    };
    assert_eq!((place("c").as_deref(), place("other")), (Some("charts/store/templates/b.yaml:2"), None));
}

proptest::proptest! {
    #[test]
    fn no_text_makes_it_panic(text in r#"(\{\{|\}\}|[-()|"`'\\ é.$,]|:=|if|else|end|define|include|set|dict|index|lookup|/\*){0,40}"#) {
        blamed(&format!("{{{{ ^{text}"), &text, RAISES);
    }
}
