//! Finds where a template sets a field. A template is not YAML yet, so this goes by its lines alone.

use super::Key;

fn sets(line: &str, name: &str) -> Option<String> {
    let (key, value) = line.trim_start_matches([' ', '-']).split_once(':')?;
    (key.trim_matches(['"', '\'']) == name).then(|| value.trim().trim_matches(['"', '\'']).into())
}

/// Whether the key stands anywhere on the line, as it may in flow style.
fn mentions(line: &str, name: &str) -> bool {
    let is_start = |index: usize| line[..index].ends_with([' ', '{', '"', '\'']) || index == 0;
    let is_key = |rest: &str| rest.trim_start_matches(['"', '\'']).starts_with(':');
    !line.trim_start().starts_with('#')
        && line.match_indices(name).any(|(index, _)| is_start(index) && is_key(&line[index + name.len()..]))
}

/// The line, from 1, of the deepest part of `field` that the template spells out, or else of the object's `kind`.
/// `None` if the file has several objects that could be the one.
pub fn of_field(text: &str, object: &Key, field: &[String]) -> Option<usize> {
    let lines: Vec<_> = (1..).zip(text.lines()).collect();
    let kind_of = |document: &[(usize, &str)]| {
        let is_kind = |line: &str| line.starts_with("kind") && sets(line, "kind").is_some_and(|kind| kind == object.kind);
        document.iter().find(|(_, line)| is_kind(line)).map(|(number, _)| *number)
    };
    let mut documents: Vec<_> = lines.split(|(_, line)| line.starts_with("---")).filter(|part| kind_of(part).is_some()).collect();
    if documents.len() > 1 {
        let is_word = |line: &str| line.split([' ', '"', '\'', ',', '}']).any(|word| word == object.name);
        documents
            .retain(|document| document.iter().find(|(_, line)| mentions(line, "name")).is_some_and(|(_, line)| is_word(line)));
    }
    let [mut rest] = documents[..] else { return None };
    let mut found = kind_of(rest)?;
    for part in field {
        let position = match part.parse::<usize>() {
            Ok(index) => item(rest, index),
            Err(_) => rest.iter().position(|(_, line)| mentions(line, part)),
        };
        if let Some(position) = position {
            (found, rest) = (rest[position].0, &rest[position..]);
        }
    }
    Some(found)
}

/// Where an item begins, of the list whose key is on the first line.
fn item(lines: &[(usize, &str)], index: usize) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let depth = indent(lines.get(1).filter(|(_, line)| line.trim_start().starts_with("- "))?.1);
    let within = lines.iter().enumerate().skip(1).take_while(|(_, (_, line))| indent(line) >= depth);
    within
        .filter(|(_, (_, line))| indent(line) == depth && line.trim_start().starts_with("- "))
        .nth(index)
        .map(|(position, _)| position)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "kind: Service
metadata: {name: other}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  # port: 1
  ports:
    - port: 80
    - name: second
      port: {{ .Values.port }}
  selector: {{ include \"labels\" . }}
";

    #[test]
    fn a_field_is_found_as_deep_as_the_template_spells_it() {
        let line = |name: &str, field: &str| {
            let path: Vec<_> = field.split_terminator('.').map(String::from).collect();
            of_field(TEMPLATE, &Key::new("", "Service", "shop", name), &path)
        };
        assert_eq!([line("web", ""), line("web", "spec.ports.1.port"), line("web", "spec.selector.app")], [5, 13, 14].map(Some));
        assert_eq!([line("other", "metadata.name"), line("made-by-a-helper", "")], [Some(2), None]);
    }
}
