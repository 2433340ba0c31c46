//! The functions of each interface: their declarations, and their definitions in Rust.

use crate::constants::type_name;
use crate::mangle::Target;
use crate::table::{Parameter, Routine};
use crate::types::{TEMPLATE, Type, element, real};

#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    /// CLBlast's C functions.
    C,
    /// CLBlast's C++ templates.
    Cpp,
    Clblas,
}

const MEM: Type = Type::Handle("cl_mem");
const DEVICE: Type = Type::Handle("cl_device_id");
const QUEUE: Type = Type::Pointer(&Type::Handle("cl_command_queue"));
const EVENT: Type = Type::Handle("cl_event");

/// The sizes that `window` stands for, after the kernel's mode.
const WINDOW: &str = "channels height width kernel_h kernel_w pad_h pad_w stride_h stride_w \
                      dilation_h dilation_w";

/// CLBlast's tuners, with their sizes.
const TUNERS: [(&str, &str); 3] = [
    ("Xaxpy Xdot", "n"),
    ("Xgemv Xger Copy Pad Transpose Padtranspose", "m n"),
    ("Xgemm XgemmDirect Invert", "m n k"),
];

#[derive(Clone)]
pub struct Function {
    interface: Interface,
    name: String,
    /// The type letters of a template's arguments.
    letters: Vec<char>,
    parameters: Vec<(String, Type)>,
    /// A Rust expression that gives the status.
    body: String,
}

/// Every function of an interface, but for the C functions that are written by hand.
pub fn all(routines: &[Routine], interface: Interface) -> Vec<Function> {
    let mut all = Vec::new();
    for routine in routines {
        let variants = match interface {
            Interface::Clblas => routine.clblas,
            _ => routine.clblast,
        };
        for letter in variants.letters.chars() {
            let mut function = Function::routine(routine, letter, interface);
            let takes_temp = routine.parameters.iter().any(|it| it.name == "temp");
            if takes_temp && interface != Interface::Clblas {
                if interface == Interface::C {
                    all.push(function.clone());
                    function.name += "WithTempBuffer";
                }
                function.push("temp_buffer", MEM);
            }
            all.push(function);
        }
    }
    if interface != Interface::Clblas {
        all.extend("SDCZH".chars().map(|it| temp_buffer_size(it, interface)));
    }
    if interface == Interface::Cpp {
        all.extend(cpp_helpers());
    }
    all
}

fn temp_buffer_size(letter: char, interface: Interface) -> Function {
    let (name, size) = match interface {
        Interface::Cpp => (String::new(), Type::Reference(&Type::Size)),
        _ => (format!("CLBlast{letter}"), Type::Pointer(&Type::Size)),
    };
    let body = "unsafe { temp_size(queue, temp_buffer_size) }";
    let mut function = Function::new(interface, &format!("{name}GemmTempBufferSize"), body);
    function.letters.push(letter);
    function
        .words("layout a_transpose b_transpose m n k a_offset a_ld b_offset b_ld c_offset c_ld");
    function.push("queue", QUEUE);
    function.push("temp_buffer_size", size);
    function
}

/// What CLBlast has in C++ beside its routines.
fn cpp_helpers() -> Vec<Function> {
    const ABSENT: &str = "Status::NotImplemented.0";
    let new = |name: &str, body| Function::new(Interface::Cpp, name, body);
    let on_device = |name, body| {
        let mut function = new(name, body);
        function.push("device", DEVICE);
        function
    };
    let of_kernel = |name, body, map| {
        let mut function = on_device(name, body);
        function.push("kernel_name", Type::Reference(&Type::Const(&Type::Text)));
        function.push("precision", Type::Enum("Precision"));
        function.push("parameters", Type::Reference(map));
        function
    };
    let mut all = vec![
        new("ClearCache", "clear_cache()"),
        on_device("FillCache", "accept(device)"),
        of_kernel(
            "OverrideParameters",
            "accept(device)",
            &Type::Const(&Type::Map),
        ),
        of_kernel("RetrieveParameters", ABSENT, &Type::Map),
    ];
    for (kernels, sizes) in TUNERS {
        for kernel in kernels.split(' ') {
            all.extend("SDCZH".chars().map(|letter| {
                let mut function = new(&format!("Tune{kernel}"), ABSENT);
                function.letters.push(letter);
                function.push("queue", QUEUE);
                function.words(sizes);
                function.push("fraction", Type::Double);
                function.push("parameters", Type::Reference(&Type::Map));
                function
            }));
        }
    }
    all
}

impl Function {
    fn new(interface: Interface, name: &str, body: &str) -> Self {
        Self {
            interface,
            name: name.to_owned(),
            letters: Vec::new(),
            parameters: Vec::new(),
            body: body.to_owned(),
        }
    }

    fn routine(routine: &Routine, letter: char, interface: Interface) -> Self {
        let (name, work) = (routine.name, &routine.work);
        let c_name = match interface {
            Interface::Clblas => format!("clblas{}{name}", routine.clblas.prefix(letter)),
            _ => format!("CLBlast{}{name}", routine.clblast.prefix(letter)),
        };
        let mut function = Self::new(interface, &c_name, "");
        if interface == Interface::Cpp {
            function.name = name[..1].to_uppercase() + &name[1..];
        }
        function.letters.push(match routine.clblast.style {
            "of-real" => real(letter),
            _ => letter,
        });
        let arguments = (routine.parameters.iter())
            .filter_map(|&parameter| function.parameter(parameter, letter));
        let arguments = Vec::from_iter(arguments).join(", ");
        let call = if interface == Interface::Clblas {
            function.push("queue_count", Type::Uint);
            function.push("queues", QUEUE);
            function.push("wait_count", Type::Uint);
            function.push("wait_list", EVENT.array());
            function.push("events", Type::Pointer(&EVENT));
            "clblas(queue_count, queues, wait_count, wait_list, events"
        } else {
            function.push("queue", QUEUE);
            function.push("event", Type::Pointer(&EVENT));
            "clblast(queue, event"
        };
        let element = element(letter);
        function.body = format!(
            "unsafe {{ {call}, {c_name:?}, &|call| routines::{work}::<{element}>(call, {arguments})) }}"
        );
        function
    }

    fn push(&mut self, name: &str, of: Type) -> String {
        self.parameters.push((name.to_owned(), of));
        name.to_owned()
    }

    /// Adds sizes and enumerations, and gives the Rust expressions of their values.
    fn words(&mut self, words: &str) -> String {
        let values = words.split(' ').map(|word| {
            let enumeration = match word {
                "layout" => "Layout",
                "triangle" => "Triangle",
                "diagonal" => "Diagonal",
                "side" => "Side",
                "kernel_mode" => "KernelMode",
                _ if word.ends_with("_transpose") => "Transpose",
                _ => return self.push(word, Type::Size),
            };
            format!("call.decode({})?", self.push(word, Type::Enum(enumeration)))
        });
        Vec::from_iter(values).join(", ")
    }

    /// The type of a number, which a template must have an argument for.
    fn number(&mut self, letter: char) -> Type {
        if !self.letters.contains(&letter) {
            self.letters.push(letter);
        }
        let place = self.letters.iter().position(|&known| known == letter);
        Type::Number(letter, place.unwrap_or_default())
    }

    /// Adds what one of the table's parameters stands for, and gives its Rust expression, if any.
    fn parameter(&mut self, Parameter { name, kind }: Parameter, letter: char) -> Option<String> {
        let clblas = self.interface == Interface::Clblas;
        let (size, sizes) = (Type::Size, Type::Size.array());
        let increment = ("inc", if clblas { Type::Int } else { size });
        let (operand, parts): (_, &[_]) = match (name, &*kind.to_lowercase()) {
            ("scratch", "") if clblas => {
                self.push("scratch_buffer", MEM);
                return None;
            }
            ("scratch" | "temp", "") => return None,
            ("window", "") => {
                let (mode, sizes) = (self.words("kernel_mode"), self.words(WINDOW));
                return Some(format!("Window({mode}, [{sizes}])"));
            }
            (_, "") => return Some(self.words(name)),
            (_, "t" | "r") => {
                let number = self.number(if kind == "r" { real(letter) } else { letter });
                return Some(format!("{}.widen()", self.push(name, number)));
            }
            (_, "ts") => {
                let numbers = self.number(letter).array();
                let name = self.push(name, numbers);
                return Some(format!("&numbers({name}, batch_count)?"));
            }
            (_, "p") => ("Place", &[("offset", size)]),
            (_, "v") => ("Vector", &[("offset", size), increment]),
            (_, "m") => ("Matrix", &[("offset", size), ("ld", size)]),
            (_, "vs") => ("Vectors", &[("offsets", sizes), increment]),
            (_, "ms") => ("Matrices", &[("offsets", sizes), ("ld", size)]),
            (_, "strided") => (
                "Strided",
                &[("offset", size), ("ld", size), ("stride", size)],
            ),
            _ => panic!("{name} has the unknown kind {kind}"),
        };
        let mut fields = format!("mem: {}", self.push(&format!("{name}_buffer"), MEM));
        for &(part, of) in parts {
            let value = self.push(&format!("{name}_{part}"), of);
            fields += &match part {
                "offsets" => format!(", {part}: offsets({value}, batch_count)?"),
                "inc" => format!(", {part}: {value} as i128"),
                _ => format!(", {part}: {value}"),
            };
        }
        Some(format!("{operand} {{ {fields} }}"))
    }

    pub fn declaration(&self) -> String {
        let (interface, cpp) = (self.interface, self.interface == Interface::Cpp);
        let mut text = String::new();
        if cpp && !self.letters.is_empty() {
            let names = TEMPLATE[..self.letters.len()].join(", typename ");
            text += &format!("template <typename {names}>\n");
        }
        text += &format!("{} {}(", type_name("StatusCode", interface), self.name);
        let mut column = usize::MAX / 2;
        for (at, (name, of)) in self.parameters.iter().enumerate() {
            let optional = cpp && ["event", "temp_buffer"].contains(&&**name);
            let default = if optional { " = nullptr" } else { "" };
            let comma = if at + 1 < self.parameters.len() {
                ","
            } else {
                ""
            };
            let parameter = format!(" {} {name}{default}{comma}", of.declared(interface));
            if column + parameter.len() > 98 {
                text += "\n   ";
                column = 3;
            }
            column += parameter.len();
            text += &parameter;
        }
        text + ");\n"
    }

    pub fn definition(&self, target: &Target) -> String {
        let types = Vec::from_iter(self.parameters.iter().map(|it| it.1));
        let symbol = match self.interface {
            Interface::Cpp => target.symbol(&self.name, &self.letters, &types),
            _ => self.name.clone(),
        };
        let parameter =
            |(name, of): &(String, Type)| format!("{name}: {}", of.rust(self.interface));
        let parameters = Vec::from_iter(self.parameters.iter().map(parameter)).join(", ");
        format!(
            "#[unsafe(no_mangle)]\nunsafe extern \"C\" fn {symbol}({parameters}) -> c_int {{\n    {}\n}}\n",
            self.body
        )
    }
}
