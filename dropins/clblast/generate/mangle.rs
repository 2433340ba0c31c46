//! The symbols of C++ functions, by the Itanium C++ ABI, which GCC and Clang follow.
//!
//! With these, Rust defines the templates' instances, and the build needs no C++ compiler. That is
//! sound because every parameter is passed as in C: scalars, pointers, references, and
//! `std::complex`, which is a trivially copyable pair.

use std::env;

use crate::types::Type;

/// What differs between targets.
pub struct Target {
    /// The code of `size_t`.
    size: &'static str,
    /// The inline namespace of LLVM's standard library. GNU's has none.
    namespace: Option<&'static str>,
}

/// A type or a name. All but the first kind are written once, and then referred to by number.
#[derive(Clone, PartialEq)]
enum Node {
    Code(&'static str),
    /// A template's parameter.
    Parameter(usize),
    /// A name, perhaps in a scope.
    Name(Option<Box<Node>>, String),
    Instance(Box<Node>, Vec<Node>),
    /// A pointer, reference or `const`, by its code.
    Qualified(char, Box<Node>),
}

const STD: Node = Node::Code("St");

fn name(scope: Node, name: &str) -> Node {
    Node::Name(Some(Box::new(scope)), name.to_owned())
}

fn instance(template: Node, arguments: &[Node]) -> Node {
    Node::Instance(Box::new(template), arguments.to_vec())
}

fn clblast(member: &str) -> Node {
    name(Node::Name(None, "clblast".into()), member)
}

impl Target {
    pub fn of_build() -> Self {
        let cfg = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
        Self {
            size: if cfg("POINTER_WIDTH") == "32" {
                "j"
            } else {
                "m"
            },
            namespace: match &*cfg("OS") {
                "linux" => None,
                "android" => Some("__ndk1"),
                _ => Some("__1"),
            },
        }
    }

    /// The symbol of a function in the namespace `clblast` that returns a `StatusCode`. If there
    /// are type letters, it is a template's instance for those types.
    pub fn symbol(&self, function: &str, letters: &[char], parameters: &[Type]) -> String {
        let mut writer = Writer::default();
        let mut path = clblast(function);
        let mut types = Vec::from_iter(parameters.iter().map(|&it| self.node(it)));
        if types.is_empty() {
            types.push(Node::Code("v"));
        }
        if !letters.is_empty() {
            let arguments = Vec::from_iter(letters.iter().map(|&it| self.number(it)));
            path = instance(path, &arguments);
            types.insert(0, clblast("StatusCode"));
        }
        writer.whole(&path);
        // A function's own name is never referred to.
        writer.seen.pop();
        types.iter().for_each(|node| writer.whole(node));
        format!("_Z{}", writer.text)
    }

    fn standard(&self, template: &str, arguments: &[Node]) -> Node {
        let template = match (self.namespace, template) {
            (Some(namespace), _) => name(name(STD, namespace), template),
            (None, "allocator") => Node::Code("Sa"),
            (None, "basic_string") => name(name(STD, "__cxx11"), template),
            (None, _) => name(STD, template),
        };
        instance(template, arguments)
    }

    fn number(&self, letter: char) -> Node {
        match letter {
            'S' => Node::Code("f"),
            'D' => Node::Code("d"),
            'H' => Node::Code("t"),
            _ => self.standard("complex", &[self.number(crate::types::real(letter))]),
        }
    }

    fn node(&self, of: Type) -> Node {
        let qualified = |code, node| Node::Qualified(code, Box::new(node));
        let around = |template, node| self.standard(template, &[node]);
        match of {
            Type::Size => Node::Code(self.size),
            Type::Int => Node::Code("i"),
            Type::Uint => Node::Code("j"),
            Type::Double => Node::Code("d"),
            Type::Enum(name) => clblast(name),
            Type::Handle(name) => qualified('P', Node::Name(None, format!("_{name}"))),
            Type::Number(_, parameter) => Node::Parameter(parameter),
            Type::Pointer(&to) => qualified('P', self.node(to)),
            Type::Reference(&to) => qualified('R', self.node(to)),
            Type::Const(&of) => qualified('K', self.node(of)),
            Type::Text => {
                let [traits, allocator] =
                    ["char_traits", "allocator"].map(|it| around(it, Node::Code("c")));
                self.standard("basic_string", &[Node::Code("c"), traits, allocator])
            }
            Type::Map => {
                let (key, value) = (self.node(Type::Text), self.node(Type::Size));
                let [hash, equal] = ["hash", "equal_to"].map(|it| around(it, key.clone()));
                let pair = self.standard("pair", &[qualified('K', key.clone()), value.clone()]);
                let arguments = [key, value, hash, equal, around("allocator", pair)];
                self.standard("unordered_map", &arguments)
            }
        }
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    seen: Vec<Node>,
}

impl Writer {
    /// Writes a type or a name that stands alone.
    fn whole(&mut self, node: &Node) {
        let path = match node {
            Node::Instance(template, _) => template,
            other => other,
        };
        let nested = matches!(path, Node::Name(Some(scope), _) if **scope != STD);
        let bracketed = nested && !self.seen.contains(node);
        self.text.extend(bracketed.then_some('N'));
        self.part(node);
        self.text.extend(bracketed.then_some('E'));
    }

    fn part(&mut self, node: &Node) {
        if let Some(place) = self.seen.iter().position(|seen| seen == node) {
            self.text += &format!("S{}_", number(place));
            return;
        }
        match node {
            Node::Code(code) => return self.text.push_str(code),
            Node::Parameter(place) => self.text += &format!("T{}_", number(*place)),
            Node::Name(scope, name) => {
                scope.iter().for_each(|scope| self.part(scope));
                self.text += &format!("{}{name}", name.len());
            }
            Node::Instance(template, arguments) => {
                self.part(template);
                self.text.push('I');
                arguments.iter().for_each(|argument| self.whole(argument));
                self.text.push('E');
            }
            Node::Qualified(code, inner) => {
                self.text.push(*code);
                self.whole(inner);
            }
        }
        self.seen.push(node.clone());
    }
}

/// The first thing has no number, and the rest count from 0 in base 36.
fn number(place: usize) -> String {
    let digit = |at| char::from_digit(at as u32, 36).expect("no symbol has 37 parts");
    let digit = place.checked_sub(1).map(digit);
    String::from_iter(digit).to_uppercase()
}
