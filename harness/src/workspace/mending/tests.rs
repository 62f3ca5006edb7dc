use serde_json::{Value, json};

use super::edit::{Unplaced, amended};
use super::*;
use crate::model::Operation;

fn amendment(path: &str, rendered_depth: usize, operation: Operation) -> Amendment {
    let (object, path) = (Key::new("", "Secret", "shop", "shop-login"), path.split('.').map(Into::into).collect());
    Amendment { object, file: None, siblings: Vec::new(), path, rendered_depth, operation }
}

fn wave(rendered_depth: usize) -> Amendment {
    amendment("metadata.annotations.wave", rendered_depth, Operation::Set("-1".into()))
}

/// In `marked`, ⟦ and ⟧ enclose what must be added, and ⟪ and ⟫ what must go. It must hold for each kind of line end.
#[track_caller]
fn assert_edit(amendment: &Amendment, marked: &str) {
    for marked in [marked.to_owned(), format!("\u{feff}{}", marked.replace('\n', "\r\n"))] {
        let without = |pattern: &str| regex::Regex::new(pattern).unwrap().replace_all(&marked, "").into_owned();
        let (before, after) = (without("(?s)⟦.*?⟧|[⟪⟫]"), without("(?s)⟪.*?⟫|[⟦⟧]"));
        assert_eq!(amended(&before, amendment, 0, |_| false), Ok(after));
    }
}

const HEAD: &str = "kind: Secret # why\nmetadata:\n  name: {{ include \"name\" . }}-login\n";

#[test]
fn an_annotation_goes_where_no_block_or_helper_captures_it() {
    for (depth, rest) in [
        (1, "⟦  annotations:\n    wave: \"-1\"\n⟧  labels:\n    {{- include \"labels\" . | nindent 4 }}\ndata: {}\n"),
        (1, "⟦  annotations:\n    wave: \"-1\"\n⟧  {{- if .Values.a }}\n  namespace: shop\n  {{- end }}\n"),
        (2, "  annotations:\n      a: b # kept\n⟦      wave: \"-1\"\n⟧      {{- toYaml .Values.more | nindent 6 }}\n"),
        (2, "  annotations: {{- toYaml .Values.all | nindent 4 }}\n⟦    wave: \"-1\"\n⟧type: Opaque\n"),
        (2, "  annotations:\n⟦    wave: \"-1\"\n⟧    note: |\n      wave: 3\n"),
        (2, "  annotations: {a: \"x, y}\"⟦, wave: \"-1\"⟧}\n"),
        (1, "  annotations: {⟦wave: \"-1\"⟧}\n"),
        (2, "  annotations:\n    a: b⟦\n    wave: \"-1\"⟧"),
        (2, "  annotations: {{ ⟦set (⟧$all⟦ | fromYaml) \"wave\" \"-1\" | toJson⟧ }}\n"),
    ] {
        assert_edit(&wave(depth), &format!("{HEAD}{rest}"));
    }
}

#[test]
fn an_annotation_is_there_whichever_branch_is_taken() {
    let new = "  annotations:\n    wave: \"-1\"\n";
    for rest in [
        format!(
            "  {{{{- with .Values.a }}}}\n  annotations:\n⟦    wave: \"-1\"\n⟧    {{{{- toYaml . | nindent 4 }}}}\n⟦  {{{{- else }}}}\n{new}⟧  {{{{- end }}}}\n"
        ),
        format!(
            "  {{{{- if .a }}}}\n⟦{new}⟧  labels: {{}}\n  {{{{- else }}}}\n  annotations: {{a: b⟦, wave: \"-1\"⟧}}\n  {{{{- end }}}}\n"
        ),
        "  annotations:\n    {{- if .a }}\n    wave: \"5\"\n⟦    {{- else }}\n    wave: \"-1\"\n⟧    {{- end }}\n".into(),
    ] {
        assert_edit(&wave(1), &format!("{HEAD}{rest}"));
    }
    let inline = "{{ if .a }}, annotations: {a: b⟦, wave: \"-1\"⟧}⟦{{ else }}, annotations: {wave: \"-1\"} ⟧{{ end }}";
    assert_edit(&wave(1), &format!("{{kind: Secret, metadata: {{name: shop-login{inline} }} }}\n"));
}

#[test]
fn a_value_is_replaced_or_removed_and_its_comment_and_quotes_stay() {
    for rest in [
        "  annotations:\n    wave: '⟪2⟫⟦-1⟧' # late\n",
        "  annotations: {wave: \"⟪{{ if eq .a \"b\" }}2{{ else }}0{{ end }}⟫⟦-1⟧\", a: b}\n",
        "  annotations:\n    {{- ⟦set (⟧include \"a\" .⟦ | fromYaml) \"wave\" \"-1\" | toYaml⟧ | nindent 4 }}\n",
        "  annotations: {wave: ⟪{{ if .a }}x{{ else }}y{{ end }}⟫⟦\"-1\"⟧}\n",
    ] {
        assert_edit(&wave(3), &format!("{HEAD}{rest}"));
    }
    for rest in ["\n⟪    \"hook\": post-install\n⟫    a: b\n", " {⟪hook: x, ⟫a: b}\n", " {a: b⟪, hook: x⟫}\n"] {
        assert_edit(&amendment("metadata.annotations.hook", 3, Operation::Remove), &format!("{HEAD}  annotations:{rest}"));
    }
}

#[test]
fn an_item_joins_a_list_in_its_own_style() {
    let add = |depth, item: Value| amendment("spec.policy.options", depth, Operation::Add(item));
    assert_edit(&add(3, json!("B=true")), &format!("{HEAD}spec:\n  policy: {{options: [A=true⟦, B=true⟧]}}\n"));
    assert_edit(&add(3, json!("B=true")), &format!("{HEAD}spec:\n  policy:\n    options:\n⟦    - B=true\n⟧    - A=true\n"));
    let nested = "⟦  policy:\n    options:\n      - group: \"\"\n        pointers:\n          - /a\n⟧";
    assert_edit(&add(1, json!({"group": "", "pointers": ["/a"]})), &format!("{HEAD}spec:\n  a: b\n{nested}  c:\n  - d\n"));
    let json =
        "{\n  \"kind\": \"Secret\",\n  \"metadata\": {\"name\": \"shop-login\"⟦, \"annotations\": {\"wave\": \"-1\"}⟧}\n}\n";
    assert_edit(&wave(1), json);
}

#[test]
fn the_manifest_that_spells_out_most_of_the_name_is_the_one() {
    let other = |kind: &str, name: &str| format!("kind: {kind}\nmetadata:\n  name: {name}\n");
    let others = [other("Secret", "{{ .a }}"), other("Service", "shop-login"), other("Secret", "{{ .a }}-other")].join("---\n");
    let among_others = Amendment { siblings: vec![Key::new("", "Secret", "shop", "other")], ..wave(1) };
    assert_edit(&among_others, &format!("{others}---\n{HEAD}⟦  annotations:\n    wave: \"-1\"\n⟧---\n{others}"));
    assert_edit(
        &wave(1),
        &format!(
            "{{{{- if .a }}}}\n{}{{{{- else }}}}\n{HEAD}⟦  annotations:\n    wave: \"-1\"\n⟧{{{{- end }}}}\n",
            other("Service", "b")
        ),
    );
}

#[test]
fn a_manifest_outside_every_block_comes_first_and_after_a_miss_the_next_is_tried() {
    let text = "kind: Secret\nmetadata: {name: '{{ .a }}'}\n---\n{{ if .b }}\nkind: Secret\nmetadata: {name: '{{ .b }}-login'}\n{{ end }}";
    let edited_line = |amendment: &Amendment, misses| {
        amended(text, amendment, misses, |_| false).map(|after| after.lines().position(|line| line.contains("wave")).unwrap())
    };
    assert_eq!([0, 1, 2].map(|misses| edited_line(&wave(1), misses)), [Ok(1), Ok(5), Err(Unplaced::Idle)]);
    assert_eq!(edited_line(&Amendment { siblings: vec![Key::new("", "Secret", "shop", "other")], ..wave(1) }, 0), Ok(5));
}

#[test]
fn what_cannot_be_placed_is_left_alone() {
    let refusal = |amendment: &Amendment, text: &str| amended(text, amendment, 0, |_| false).unwrap_err();
    assert_eq!(refusal(&wave(1), "{{ include \"secret\" . }}\n"), Unplaced::NoManifest);
    assert_eq!(
        refusal(&wave(2), &format!("{HEAD}  {{{{- include \"a\" . | nindent 2 }}}}\n")),
        Unplaced::Computed("annotations".into())
    );
    assert_eq!(
        refusal(&wave(3), &format!("{HEAD}  annotations: {{{{- toYaml .a | nindent 4 }}}}\n")),
        Unplaced::Computed("wave".into())
    );
    assert_eq!(refusal(&wave(2), &format!("{HEAD}  annotations: *shared\n")), Unplaced::Shape("annotations".into()));
    let (sibling, looped) =
        (Key::new("", "Secret", "shop", "db-login"), format!("{HEAD}  annotations: {{wave: {{{{ .wave }}}} }}\n"));
    let in_a_loop = Amendment { siblings: vec![sibling.clone()], ..wave(3) };
    assert_eq!(refusal(&in_a_loop, &looped), Unplaced::Shared(sibling));
    assert!(amended(&looped, &in_a_loop, 0, |_| true).is_ok());
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
    #[test]
    fn no_text_breaks_the_editor(rest in r##"( |  |\n|annotations:|wave:|é|[{}\[\],"'#\\-]|\{\{ (if a|else|end|a) \}\}|\{\{){0,30}"##, depth in 0..4usize) {
        for operation in [Operation::Set("1".into()), Operation::Remove, Operation::Add(json!("a"))] {
            let text = format!("{HEAD}  {rest}");
            if let Ok(after) = amended(&text, &amendment("metadata.annotations.wave", depth, operation), 0, |_| false) {
                proptest::prop_assert!(after.starts_with("kind: Secret # why\n"));
            }
        }
    }
}

#[test]
fn a_patch_keeps_the_mode_and_never_overwrites_a_newer_save() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let [file, helper] = ["secret.yaml", "_secret.tpl"].map(|name| folder.path().join("templates").join(name));
    files::write(&file, "{{ include \"secret\" . }}\n").and(files::write(&helper, HEAD)).unwrap();
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o640)).unwrap();
    let patch = Patch::default().with(&[Amendment { file: Some(file.display().to_string()), ..wave(1) }]).unwrap();
    let [replacement] = &patch.replacements()[..] else { panic!("{:?}", patch.replacements()) };
    assert!(replacement.text.contains("wave: \"-1\"") && !replacement.text.contains("login"), "{replacement:?}");
    fs::write(&helper, "newer").unwrap();
    assert!(patch.write().unwrap_err().to_string().contains("has changed since the trial"));
    fs::write(&helper, HEAD).unwrap();
    patch.write().unwrap();
    assert!(fs::read_to_string(&helper).unwrap().ends_with("wave: \"-1\"\n"));
    assert_eq!(fs::metadata(&helper).unwrap().permissions().mode() & 0o777, 0o640);
}
