//! The enumerations and status codes, for the headers and for Rust.

use crate::functions::Interface;

/// A name, clBLAS's name for it, and the members. Each member has CLBlast's name and value, and
/// then clBLAS's. An empty name is one that clBLAS lacks.
type Enumeration = (&'static str, &'static str, &'static [Member]);
type Member = (&'static str, i32, &'static str, i32);

#[rustfmt::skip]
const ENUMERATIONS: [Enumeration; 7] = [
    ("Layout", "Order", &[("RowMajor", 101, "RowMajor", 0), ("ColMajor", 102, "ColumnMajor", 1)]),
    ("Transpose", "Transpose", &[
        ("No", 111, "NoTrans", 0), ("Yes", 112, "Trans", 1), ("Conjugate", 113, "ConjTrans", 2),
    ]),
    ("Triangle", "Uplo", &[("Upper", 121, "Upper", 0), ("Lower", 122, "Lower", 1)]),
    ("Diagonal", "Diag", &[("NonUnit", 131, "NonUnit", 1), ("Unit", 132, "Unit", 0)]),
    ("Side", "Side", &[("Left", 141, "Left", 0), ("Right", 142, "Right", 1)]),
    ("KernelMode", "", &[("CrossCorrelation", 151, "", 0), ("Convolution", 152, "", 0)]),
    ("Precision", "", &[
        ("Half", 16, "", 0), ("Single", 32, "", 0), ("Double", 64, "", 0),
        ("ComplexSingle", 3232, "", 0), ("ComplexDouble", 6464, "", 0),
    ]),
];

/// A value, CLBlast's name for it and clBLAS's. Those above -1000 are OpenCL's.
const STATUSES: [(i32, &str, &str); 64] = [
    (0, "Success", "Success"),
    (-3, "OpenCLCompilerNotAvailable", "CompilerNotAvailable"),
    (-4, "TempBufferAllocFailure", ""),
    (-5, "OpenCLOutOfResources", "OutOfResources"),
    (-6, "OpenCLOutOfHostMemory", "OutOfHostMemory"),
    (-11, "OpenCLBuildProgramFailure", "BuildProgramFailure"),
    (-30, "InvalidValue", "InvalidValue"),
    (-33, "", "InvalidDevice"),
    (-34, "", "InvalidContext"),
    (-36, "InvalidCommandQueue", "InvalidCommandQueue"),
    (-38, "InvalidMemObject", "InvalidMemObject"),
    (-42, "InvalidBinary", ""),
    (-43, "InvalidBuildOptions", ""),
    (-44, "InvalidProgram", ""),
    (-45, "InvalidProgramExecutable", ""),
    (-46, "InvalidKernelName", ""),
    (-47, "InvalidKernelDefinition", ""),
    (-48, "InvalidKernel", ""),
    (-49, "InvalidArgIndex", ""),
    (-50, "InvalidArgValue", ""),
    (-51, "InvalidArgSize", ""),
    (-52, "InvalidKernelArgs", ""),
    (-53, "InvalidLocalNumDimensions", ""),
    (-54, "InvalidLocalThreadsTotal", ""),
    (-55, "InvalidLocalThreadsDim", ""),
    (-56, "InvalidGlobalOffset", ""),
    (-57, "InvalidEventWaitList", "InvalidEventWaitList"),
    (-58, "InvalidEvent", ""),
    (-59, "InvalidOperation", "InvalidOperation"),
    (-61, "InvalidBufferSize", ""),
    (-63, "InvalidGlobalWorkSize", ""),
    (-1007, "InsufficientMemoryY", "InsufficientMemVecY"),
    (-1008, "InsufficientMemoryX", "InsufficientMemVecX"),
    (-1009, "InsufficientMemoryC", "InsufficientMemMatC"),
    (-1010, "InsufficientMemoryB", "InsufficientMemMatB"),
    (-1011, "InsufficientMemoryA", "InsufficientMemMatA"),
    (-1012, "InvalidIncrementY", "InvalidIncY"),
    (-1013, "InvalidIncrementX", "InvalidIncX"),
    (-1014, "InvalidLeadDimC", "InvalidLeadDimC"),
    (-1015, "InvalidLeadDimB", "InvalidLeadDimB"),
    (-1016, "InvalidLeadDimA", "InvalidLeadDimA"),
    (-1017, "InvalidDimension", "InvalidDim"),
    (-1018, "InvalidVectorY", "InvalidVecY"),
    (-1019, "InvalidVectorX", "InvalidVecX"),
    (-1020, "InvalidMatrixC", "InvalidMatC"),
    (-1021, "InvalidMatrixB", "InvalidMatB"),
    (-1022, "InvalidMatrixA", "InvalidMatA"),
    (-1023, "", "NotInitialized"),
    (-1024, "NotImplemented", "NotImplemented"),
    (-2036, "InsufficientMemoryZ", ""),
    (-2037, "InvalidIncrementZ", ""),
    (-2038, "InvalidVectorZ", ""),
    (-2039, "UnexpectedError", ""),
    (-2040, "UnknownError", ""),
    (-2041, "DatabaseError", ""),
    (-2042, "InsufficientMemoryScalar", ""),
    (-2043, "InvalidVectorScalar", ""),
    (-2044, "NoDoublePrecision", ""),
    (-2045, "NoHalfPrecision", ""),
    (-2046, "InvalidLocalMemUsage", ""),
    (-2047, "MissingOverrideParameter", ""),
    (-2048, "InvalidOverrideKernel", ""),
    (-2049, "InvalidBatchCount", ""),
    (-2050, "InsufficientMemoryTemp", ""),
];

/// The name of one of CLBlast's enumerations, or of `StatusCode`, in an interface.
pub fn type_name(name: &str, interface: Interface) -> String {
    match interface {
        Interface::C => format!("CLBlast{name}"),
        Interface::Cpp => name.to_owned(),
        Interface::Clblas => {
            let row = ENUMERATIONS.iter().find(|row| row.0 == name);
            format!("clblas{}", row.map_or("Status", |row| row.1))
        }
    }
}

/// Every enumeration of an interface, in C or C++.
pub fn declarations(interface: Interface) -> String {
    let statuses = STATUSES.map(|(value, clblast, clblas)| (clblast, value, clblas, value));
    let mut all = vec![declaration("StatusCode", "", &statuses, interface)];
    for (name, clblas, members) in ENUMERATIONS {
        let mut members = members.to_vec();
        if (name, interface) == ("Precision", Interface::Cpp) {
            members.push(("Any", -1, "", 0));
        }
        if interface != Interface::Clblas || !clblas.is_empty() {
            all.push(declaration(name, name, &members, interface));
        }
    }
    all.join("\n")
}

/// `infix` goes into the names of the members in CLBlast's C interface.
fn declaration(name: &str, infix: &str, members: &[Member], interface: Interface) -> String {
    let member = |&(clblast, value, clblas, clblas_value): &Member| {
        let (prefix, name, value) = match interface {
            Interface::C => (format!("CLBlast{infix}"), clblast, value),
            Interface::Cpp => ("k".into(), clblast, value),
            Interface::Clblas => ("clblas".into(), clblas, clblas_value),
        };
        (!name.is_empty()).then(|| format!("    {prefix}{name} = {value}"))
    };
    let members = Vec::from_iter(members.iter().filter_map(member)).join(",\n");
    let name = type_name(name, interface);
    match interface {
        Interface::Cpp => format!("enum class {name} {{\n{members}\n}};\n"),
        _ => format!("typedef enum {name}_ {{\n{members}\n}} {name};\n"),
    }
}

/// The statuses as constants of `Status`, and a `Decode` for each enumeration that a routine takes.
pub fn definitions() -> String {
    let mut text = String::from("#[allow(dead_code, non_upper_case_globals)]\nimpl Status {\n");
    for (value, clblast, clblas) in STATUSES {
        let name = if clblast.is_empty() { clblas } else { clblast };
        text += &format!("    pub const {name}: Self = Self({value});\n");
    }
    text += "}\n";
    for (name, _, members) in ENUMERATIONS.iter().filter(|row| row.0 != "Precision") {
        let mut arms = String::new();
        for &(member, value, clblas, clblas_value) in *members {
            arms += &format!("(Library::Clblast, {value}) => Ok(Self::{member}),\n");
            if !clblas.is_empty() {
                arms += &format!("(Library::Clblas, {clblas_value}) => Ok(Self::{member}),\n");
            }
        }
        let name = name.replace("Layout", "Order");
        text += &format!(
            "impl Decode for {name} {{
                fn decode(library: Library, value: c_int) -> Result<Self> {{
                    match (library, value) {{ {arms} _ => Err(Status::InvalidValue) }}
                }}
            }}\n"
        );
    }
    text
}
