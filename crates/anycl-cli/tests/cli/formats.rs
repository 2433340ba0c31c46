//! `.npz` archives and tables in text, as NumPy reads and writes them.

use crate::sandbox::Sandbox;

#[test]
fn archives_are_read_and_a_named_output_joins_one() {
    let sandbox = Sandbox::native();
    sandbox.numpy(
        "a = np.arange(6.).reshape(2, 3)
np.savez_compressed('d', a=a, b=a.T, c=0, text=np.array(['x']))
np.savez(open('one.NPZ', 'wb'), a.T)",
    );
    sandbox.json("gemm d.npz:a one.NPZ -o new.npz");
    sandbox.json("gemm d.npz:a.npy d.npz:b -o d.npz:c");
    sandbox.numpy(
        "d, new = np.load('d.npz'), np.load('new.npz')
assert d.files == ['a', 'b', 'text', 'c'] and new.files == ['arr_0'] and d['text'] == ['x']
assert d['c'].tolist() == new['arr_0'].tolist() == (d['a'] @ d['b']).tolist() == [[5, 14], [14, 50]]",
    );
    let run = sandbox.run("gemm d.npz d.npz:b").exits(1);
    run.says("name one of its 4 arrays");

    sandbox.write("other.npz", "earlier");
    let run = sandbox.run("gemm d.npz:a d.npz:b -o other.npz:c").exits(1);
    run.says("not a .npz file");
    assert_eq!(sandbox.read("other.npz"), b"earlier");
}

#[test]
fn a_flipped_bit_in_an_archive_is_noticed() {
    let sandbox = Sandbox::native();
    sandbox.numpy("np.savez('d', np.ones((30, 30)))");
    let mut bytes = sandbox.read("d.npz");
    bytes[4000] ^= 1;
    sandbox.write("d.npz", bytes);
    sandbox.run("gemm d.npz d.npz").exits(1).says("checksum");
}

#[test]
fn tables_go_from_savetxt_to_loadtxt_without_loss() {
    let sandbox = Sandbox::native();
    sandbox.numpy(
        "a = np.random.default_rng(1).normal(size=(3, 4)) * [1e-20, 1, 1e5, 1e20]
np.save('a', a)
np.savetxt('a.txt', a, header='w, x\\ny; z', footer='end')
np.savetxt('z.csv', a - 1j * a[::-1], delimiter=',')
np.savetxt('eye.tsv', np.eye(4), '%d', '\\t', encoding='utf-16')
np.savetxt('v.csv', [0, 1, 0, 0])",
    );
    for arguments in [
        "a.txt eye.tsv -o c.CSV",
        "a.txt eye.tsv --type f32 -o c.tsv",
        "z.csv eye.tsv -o c.txt",
        "a.txt v.csv -o c",
    ] {
        let run = sandbox.run(&format!("gemm {arguments}")).exits(0);
        assert_eq!(run.stderr, "");
    }
    sandbox.numpy(
        "a = np.load('a.npy')
assert np.array_equal(np.loadtxt('c.CSV', delimiter=','), a)
assert np.array_equal(np.loadtxt('c.tsv', 'f4', delimiter='\\t'), a.astype('f4'))
assert np.array_equal(np.loadtxt('c.txt', complex), a - 1j * a[::-1])
assert np.array_equal(np.load('c'), a[:, 1:2])",
    );
}

#[test]
fn headings_in_any_encoding_are_skipped_with_a_note() {
    let sandbox = Sandbox::native();
    sandbox.write("a.csv", b"Gr\xf6\xdfe;H\xf6he\r\n0,5;1\r\n2;3\r\n");
    sandbox.write("b.csv", "\u{feff}1,0\n0,2\n");
    let run = sandbox.run("gemm a.csv b.csv -o c.csv").exits(0);
    run.says("a.csv: the text down to line 1 is taken as headings");
    assert_eq!(sandbox.read("c.csv"), b"0.5,2.0\n2.0,6.0\n");
}
