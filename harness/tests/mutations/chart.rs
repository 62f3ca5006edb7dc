//! Turns objects back into a chart.

use std::path::Path;

use serde_json::Value;

/// In any text of an object, this becomes something else on each render.
pub const RANDOM: &str = "@random@";

pub fn write(folder: &Path, name: &str, objects: &[Value]) {
    std::fs::create_dir_all(folder.join("templates")).unwrap();
    std::fs::write(folder.join("Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")).unwrap();
    std::fs::write(folder.join("templates/objects.yaml"), template(objects)).unwrap();
}

/// JSON, because no YAML reader can take its strings for booleans or numbers.
fn template(objects: &[Value]) -> String {
    let text: String = objects.iter().map(|object| format!("---\n{object:#}\n")).collect();
    text.replace("{{", r#"{{ "{{" }}"#).replace(RANDOM, "{{ randAlphaNum 12 | lower }}")
}

#[test]
fn rendered_braces_are_escaped_and_the_random_mark_is_not() {
    let text = template(&[format!("{{{{ .Alert }}}} {RANDOM}").into()]);
    assert_eq!(text, "---\n\"{{ \"{{\" }} .Alert }} {{ randAlphaNum 12 | lower }}\"\n");
}
