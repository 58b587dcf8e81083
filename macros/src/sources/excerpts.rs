//! Cuts items out of a dependency's source text.
//!
//! Such a text can be large, and of an edition whose tokens rustc would refuse here. So only excerpts
//! become tokens, and they hold no comment, literal, lifetime or attribute's sign.

/// A file's code in plain ASCII, and where the keywords of its items stand.
pub(super) struct Code {
    text: String,
    starts: Vec<usize>,
}

/// The position after the first `end` in `text`, from `at` on.
fn past(text: &str, at: usize, end: &str) -> usize {
    text[at..].find(end).map_or(text.len(), |found| at + found + end.len())
}

/// The position after the block comment or the literal that starts at `at`, and ends with `end`.
fn past_nested(bytes: &[u8], mut at: usize, end: u8) -> usize {
    let mut depth = 0;
    loop {
        at += 1;
        match (end, bytes.get(at..).unwrap_or_default()) {
            (_, []) => return bytes.len(),
            (b'/', [b'/', b'*', ..]) => (depth, at) = (depth + 1, at + 1),
            (b'/', [b'*', b'/', ..]) if depth == 0 => return at + 2,
            (b'/', [b'*', b'/', ..]) => (depth, at) = (depth - 1, at + 1),
            (b'/', _) => {}
            (_, [b'\\', ..]) => at += 1,
            (_, [last, ..]) if *last == end => return at + 1,
            _ => {}
        }
    }
}

fn past_word(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'0'..=b'9') {
        at += 1;
    }
    at
}

impl Code {
    pub(super) fn of(source: &str) -> Self {
        let (bytes, mut text, mut starts) = (source.as_bytes(), String::new(), Vec::new());
        let mut at = 0;
        while at < bytes.len() {
            if bytes[at] == b' ' && at > 0 && bytes[at - 1] == b' ' {
                at += 1;
                continue;
            }
            let (end, kept) = match &bytes[at..] {
                [b'/', b'/', ..] => (source[at..].find('\n').map_or(bytes.len(), |it| at + it), ""),
                [b'/', b'*', ..] => (past_nested(bytes, at + 1, b'/'), " "),
                [b'"', ..] => (past_nested(bytes, at, b'"'), " 0 "),
                [b'\'', b'\\' | 0x80.., ..] | [b'\'', _, b'\'', ..] => {
                    (past_nested(bytes, at, b'\''), " 0 ")
                }
                [b'\'', ..] => (past_word(bytes, at + 1), " "),
                [b'0'..=b'9', ..] => (past_word(bytes, at), " 0 "),
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                    let end = past_word(bytes, at);
                    match &source[at..end] {
                        "r" | "br" | "cr" if matches!(bytes.get(end), Some(b'#' | b'"')) => {
                            let rest = source[end..].trim_start_matches('#');
                            let quote = source.len() - rest.len();
                            let close = format!("\"{}", &source[end..quote]);
                            match rest.starts_with('"') {
                                true => (past(source, quote + 1, &close), " 0 "),
                                false => (quote, ""),
                            }
                        }
                        word @ ("enum" | "impl" | "macro_rules" | "struct" | "trait" | "type"
                        | "use") => (starts.push(text.len()), (end, word)).1,
                        word => (end, word),
                    }
                }
                [b'#' | b'\\' | b'`' | 0..=b' ' | 0x7f.., ..] => (at + 1, " "),
                _ => (at + 1, &source[at..=at]),
            };
            text.push_str(kept);
            at = end;
        }
        Self { text, starts }
    }

    /// All that follows each use of a keyword, the keyword included.
    pub(super) fn items<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = Item<'a>> {
        let all = self.starts.iter().filter(move |&&at| self.text[at..].starts_with(keyword));
        all.map(|&at| Item {
            is_public: self.text[..at].trim_end().ends_with("pub"),
            rest: &self.text[at..],
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub is_public: bool,
    /// From its keyword to the end of the file.
    rest: &'a str,
}

impl<'a> Item<'a> {
    /// The word after its keyword.
    pub(super) fn name(self) -> &'a str {
        super::files::words(self.rest).nth(1).unwrap_or_default()
    }

    /// Its text, in which braces that lie in `levels` others are empty. It has none if its brackets do not match.
    pub(super) fn text(self, levels: usize) -> Option<String> {
        let (mut text, mut open, mut braces) = (String::new(), Vec::new(), 0);
        for &byte in self.rest.as_bytes() {
            match byte {
                b'(' => open.push(b')'),
                b'[' => open.push(b']'),
                b'{' => open.push(b'}'),
                b')' | b']' | b'}' if open.pop() != Some(byte) => return None,
                _ => {}
            }
            braces -= usize::from(byte == b'}');
            if braces <= levels {
                text.push(byte.into());
            }
            braces += usize::from(byte == b'{');
            if open.is_empty() && matches!(byte, b';' | b'}')
                || byte == b'{' && (levels, open.len()) == (0, 1)
            {
                return Some(if byte == b'{' { text + "}" } else { text });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_hide_no_brace_and_no_item() {
        let code = Code::of(
            r##"/* trait A { /* é */ */ const S: &str = r#"trait B "{"#; // trait C {
            pub trait r#D<'a> { fn f(&'a mut self) { g('}', '\'', 'é', "\"}", 1e3) } }
            fn h(_: impl D) {}"##,
        );
        let texts = |keyword, levels| {
            Vec::from_iter(code.items(keyword).map(|it| Some(it.text(levels)?.replace(' ', ""))))
        };
        assert_eq!(texts("trait", 0), [Some("traitD<>{}".into())]);
        assert_eq!(texts("trait", 1), [Some("traitD<>{fnf(&mutself){}}".into())]);
        assert_eq!(texts("trait", 2), [Some("traitD<>{fnf(&mutself){g(0,0,0,0,0)}}".into())]);
        assert_eq!(texts("impl", 0), [None]);
    }
}
