//! `anycl completions`.

use crate::sandbox::{Run, Sandbox};

#[test]
fn bash_completes_commands_flags_and_values() {
    let sandbox = Sandbox::native();
    sandbox.write("script", sandbox.run("completions bash").exits(0).stdout);
    let complete = r#"source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _anycl anycl "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    for (line, offered) in [
        ("anycl tu", "tune\n"),
        ("anycl gemm --ra", "--random\n"),
        ("anycl bench conv --js", "--json\n"),
        ("anycl completions z", "zsh\n"),
    ] {
        let mut bash = sandbox.program("bash");
        bash.args(["-c", complete, "bash"]).args(line.split(' '));
        assert_eq!(Run::of(&mut bash).exits(0).stdout, offered, "{line}");
    }
}

#[test]
fn each_shell_gets_the_public_commands_alone() {
    let sandbox = Sandbox::native();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let run = sandbox.run(&format!("completions {shell}")).exits(0);
        let script = run.prints("first-call").prints("no-blas").stdout;
        assert!(!script.contains("-worker"), "{shell}");
    }
    sandbox.run("completions dos").exits(2).says("bash");
}
