//! A kernel's arguments: from the driver, with typedefs resolved here, or from the text where no driver tells.

use std::collections::HashMap;
use std::ops::Range;

use super::expression::evaluate_tokens;
use super::preprocess::Unit;
use super::tokens::{closing, code, is_word, split};
use super::{Parameter, Space};

/// A built-in scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: &'static str,
    pub scalar_bytes: usize,
    pub lanes: usize,
}

/// Far more than any type has. It stops a typedef that names itself.
const MOST_TYPE_WORDS: usize = 64;

const SCALARS: [(&str, usize); 10] = [
    ("uchar", 1),
    ("char", 1),
    ("ushort", 2),
    ("short", 2),
    ("uint", 4),
    ("int", 4),
    ("ulong", 8),
    ("long", 8),
    ("float", 4),
    ("double", 8),
];

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = if stem == name {
            1
        } else {
            name[stem.len()..].parse().ok().filter(|n| [2, 3, 4, 8, 16].contains(n))?
        };
        let &(scalar, scalar_bytes) = SCALARS.iter().find(|known| known.0 == stem)?;
        Some(Self { scalar, scalar_bytes, lanes })
    }

    /// A vector of three takes the room of four.
    pub fn bytes(self) -> usize {
        self.scalar_bytes * self.lanes.next_power_of_two()
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, "float" | "double")
    }
}

#[cfg(feature = "gui")]
pub fn is_type(word: &str) -> bool {
    Type::named(word).is_some()
        || word.ends_with("_t")
        || matches!(word, "void" | "bool" | "half" | "unsigned")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Global,
    Constant,
    Local,
    Image,
    Sampler,
    Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: String,
    /// Its type as declared.
    pub declared: String,
    pub kind: Kind,
    /// Of the value, or of what is pointed to. None for a struct or `void`.
    pub element: Option<Type>,
    pub is_read_only: bool,
}

impl Argument {
    /// Whether a picture could go through it.
    pub fn is_memory(&self) -> bool {
        matches!(self.kind, Kind::Global | Kind::Constant | Kind::Image)
    }

    pub fn element_bytes(&self) -> usize {
        self.element.map_or(1, Type::bytes)
    }
}

/// A function that is defined in a unit, as ranges of its tokens.
#[derive(Clone)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    head: Range<usize>,
    arguments: Range<usize>,
    pub body: Range<usize>,
}

pub struct ParsedSource<'a> {
    pub functions: Vec<Function<'a>>,
    typedefs: HashMap<&'a str, &'a [&'a str]>,
    unit: &'a Unit<'a>,
}

impl<'a> ParsedSource<'a> {
    /// A body that never closes is taken to the end of the text: the compiler has the better message for
    /// that.
    pub fn new(unit: &'a Unit<'a>) -> Self {
        let (tokens, mut program) =
            (&unit.tokens, Self { functions: Vec::new(), typedefs: HashMap::new(), unit });
        let (mut start, mut at, mut list) = (0, 0, None::<Range<usize>>);
        while at < tokens.len() {
            match tokens[at] {
                "(" => {
                    let end = closing(tokens, at).unwrap_or(tokens.len());
                    if at > start && tokens[at - 1] != "__attribute__" {
                        list = Some(at + 1..end);
                    }
                    at = end;
                }
                "{" => {
                    let end = closing(tokens, at).unwrap_or(tokens.len());
                    if let Some(arguments) = list.take() {
                        let is_kernel =
                            tokens[start..at].iter().any(|word| matches!(*word, "kernel" | "__kernel"));
                        let name = tokens[arguments.start - 2];
                        program.functions.push(Function {
                            name,
                            is_kernel,
                            head: start..at,
                            arguments,
                            body: at..end,
                        });
                        start = end + 1;
                    }
                    at = end;
                }
                ";" => {
                    if let ["typedef", meaning @ .., name] = &tokens[start..at] {
                        program.typedefs.extend((!meaning.contains(&"{")).then_some((*name, meaning)));
                    }
                    (start, list) = (at + 1, None);
                }
                _ => {}
            }
            at += 1;
        }
        program
    }

    /// Those that the driver names, if it has been asked. One that a macro makes could be anywhere in the text.
    pub fn kernels(&self, named: Option<Vec<&'a str>>) -> Vec<Function<'a>> {
        let Some(names) = named else {
            return self.functions.iter().filter(|function| function.is_kernel).cloned().collect();
        };
        let in_text = self.functions.iter().filter(|function| names.contains(&function.name)).cloned();
        let others =
            names.iter().filter(|name| self.functions.iter().all(|function| function.name != **name));
        let anywhere = |&name| Function {
            name,
            is_kernel: true,
            head: 0..0,
            arguments: 0..0,
            body: 0..self.unit.tokens.len(),
        };
        in_text.chain(others.map(anywhere)).collect()
    }

    /// An error comes with its offset in the text.
    pub fn arguments_as_told(
        &self,
        kernel: &Function,
        parameters: &[Parameter],
    ) -> Result<Vec<Argument>, (usize, String)> {
        let read = |Parameter { name, type_name, space, is_read_only }: &Parameter| {
            let qualifiers = match (space, is_read_only) {
                (_, true) if type_name.starts_with("image") => "read_only",
                (_, false) if type_name.starts_with("image") => "write_only",
                (Space::Global, true) => "global const",
                (Space::Global, false) => "global",
                (Space::Constant, _) => "constant",
                (Space::Local, _) => "local",
                (Space::Private, _) => "",
            };
            self.argument(&[code(qualifiers), code(type_name), vec![name.as_str()]].concat())
        };
        let offset = self.unit.offsets.get(kernel.arguments.start).copied().unwrap_or(0);
        parameters.iter().map(read).collect::<Result<_, _>>().map_err(|problem| (offset, problem))
    }

    pub fn required_group(&self, kernel: &Function) -> Option<[usize; 2]> {
        let head = &self.unit.tokens[kernel.head.clone()];
        let open = head.iter().position(|word| *word == "reqd_work_group_size")? + 1;
        let sides = split(head.get(open + 1..closing(head, open)?)?, &[","]);
        let side = |n: usize| {
            Some(evaluate_tokens(sides.get(n)?, &|_| None).ok().filter(|&side| side >= 1.0)? as usize)
        };
        Some([side(0)?, side(1)?])
    }

    /// An error comes with its offset in the text.
    pub fn arguments(&self, kernel: &Function) -> Result<Vec<Argument>, (usize, String)> {
        let (tokens, mut at) = (&self.unit.tokens[kernel.arguments.clone()], kernel.arguments.start);
        if matches!(tokens, [] | ["void"]) {
            return Ok(Vec::new());
        }
        let read = |words: &[&str]| {
            let offset = self.unit.offsets[at.min(self.unit.offsets.len() - 1)];
            at += words.len() + 1;
            self.argument(words).map_err(|problem| (offset, problem))
        };
        split(tokens, &[","]).into_iter().map(read).collect()
    }

    fn argument(&self, words: &[&str]) -> Result<Argument, String> {
        let is_array = words.contains(&"[");
        let words = &words
            [..words.iter().position(|word| matches!(*word, "[" | "__attribute__")).unwrap_or(words.len())];
        let (name, declared) = match words.split_last() {
            Some((name, declared)) if is_word(name) && !declared.is_empty() && !words.contains(&"(") => {
                (name, declared)
            }
            _ => {
                return Err(format!(
                    "cannot read the argument `{}`: write its type and name out",
                    words.join(" ")
                ));
            }
        };
        let mut words = declared.to_vec();
        for _ in 0..4 {
            words = words
                .iter()
                .flat_map(|word| self.typedefs.get(word).map_or(vec![*word], |meaning| meaning.to_vec()))
                .take(MOST_TYPE_WORDS)
                .collect();
        }
        let words: Vec<_> = words.iter().map(|word| word.trim_start_matches("__")).collect();
        let has = |word| words.contains(&word);
        let pointee = &words[..words.iter().position(|word| *word == "*").unwrap_or(words.len())];
        let base = pointee
            .iter()
            .find_map(|word| Type::named(word))
            .or(Type::named("int").filter(|_| has("unsigned")));
        let element = base.and_then(|base| {
            if has("unsigned") { Type::named(&format!("u{}", base.scalar)) } else { Some(base) }
        });
        let declared = declared.join(" ") + if is_array { " *" } else { "" };
        let kind = match (has("*") || is_array, element) {
            (true, _) if has("global") => Kind::Global,
            (true, _) if has("constant") => Kind::Constant,
            (true, _) if has("local") => Kind::Local,
            (true, _) => {
                return Err(format!(
                    "the pointer `{name}` needs an address space: declare it global, constant or local"
                ));
            }
            _ if has("image2d_t") => Kind::Image,
            _ if has("sampler_t") => Kind::Sampler,
            (false, Some(_)) => Kind::Value,
            (false, None) => {
                return Err(format!(
                    "`{name}` has the type `{declared}`, which clscope cannot pass: use a number, a vector, \
                     a pointer, image2d_t or sampler_t, and define a type that is a macro with \
                     options=-DNAME=TYPE"
                ));
            }
        };
        let is_read_only = match kind {
            Kind::Image => !has("write_only") && !has("read_write"),
            _ => kind == Kind::Constant || pointee.contains(&"const"),
        };
        Ok(Argument { name: (*name).into(), declared, kind, element, is_read_only })
    }
}
