use super::parse;

#[test]
fn every_way_to_save_a_table_gives_the_same_numbers() {
    for (text, last_heading) in [
        ("1.5,-2\n1000,0.125\n", None),
        ("1.5,-2\r\n1000,0.125", None),
        ("1.5,-2\r1000,0.125\r\r", None),
        ("\"1.5\", \"-2\"\n  \n,\n 1e3 , +.125,\n,,\n", None),
        (",,\n,1.5,\u{2212}2\n,1000,0.125\n", None),
        ("1,5;-2\n1000;0,125\n", None),
        ("\"1,5\",-2\n1000,\"0,125\"\n", None),
        ("1,5\t-2\n1000\t0,125\n", None),
        ("1.5,-2\n\"1,000.00\",0.125\n", None),
        ("1,5;-2\n1.000,00;0,125\n", None),
        ("1,5;-2\n1\u{a0}000;0,125\n", None),
        ("1.5;-2\n1'000.0;0.125\n", None),
        ("sep=|\n1.5|-2\n1000|0.125\n", None),
        ("# a,\"b\n   1.5   -2 \n1.0e+03 1.25e-01\n# 3; 4\n", None),
        ("i,j\n1.5,-2\n1000,0.125\n", Some(1)),
        (
            "Weights\n\n\"x;\n1\",y2\n(kg),%\n1.5,-2\n1000,0.125\n",
            Some(5),
        ),
    ] {
        let table = parse(text).unwrap_or_else(|error| panic!("{text:?}: {error:#}"));
        assert_eq!(table.numbers, [1.5, -2.0, 1000.0, 0.125], "{text:?}");
        let found = (table.rows, table.cols, table.last_heading);
        assert_eq!(found, (2, 2, last_heading), "{text:?}");
    }
}

#[test]
fn one_complex_cell_makes_the_table_complex() {
    let table = parse("1, (1e+1-2e-1j),3i\n(0+-1j),-1+2i,4").unwrap();
    let expected = [1., 0., 10., -0.2, 0., 3., 0., -1., -1., 2., 4., 0.];
    assert!(table.is_complex && table.numbers == expected, "{table:?}");
}

#[test]
fn what_is_missing_or_doubtful_is_refused_with_its_place() {
    for (text, cause) in [
        ("x,y\n# 1,2\n", "the file holds no numbers"),
        ("1,2\r\n\r\n3\r\n5,6", "line 3, column 2: the cell is empty"),
        ("1,2\n3,4\n5", "line 3, column 2: the cell is empty"),
        ("1,5\n2", "add the first line `sep=;`"),
        (",2\n3,4", "line 1, column 1: the cell is empty"),
        ("1,,2\n3,4,5", "line 1, column 2: the cell is empty"),
        ("x,y,z\n1,2,\n", "line 2, column 3: the cell is empty"),
        ("1,2\nx,y\n3,4", "line 2, column 1: \"x\" is not a number"),
        ("x,2\n3,4", "line 1, column 1: \"x\" is not a number"),
        ("#N/A,#DIV/0!\n3,4", "line 1, column 1: \"#N/A\" is not"),
        ("NA\n3", "line 1, column 1: \"NA\" is not"),
        ("$5\n3", "line 1, column 1: \"$5\" is not"),
        ("1,(2)", "line 1, column 2: \"(2)\" is not"),
        ("1,1e400", "line 1, column 2: 1e400 is too large for f64"),
        ("1,1e-400", "line 1, column 2: 1e-400 is too small for f64"),
        ("1.23,5;2", "without thousands separators"),
        ("1.2.3;2", "without thousands separators"),
        (
            "1,000,000;1,5",
            "has 1,000,000 but line 1, column 2 has 1,5",
        ),
        (
            "1.234;2,5",
            "line 1, column 1 has 1.234 but line 1, column 2",
        ),
        ("1.234;2", "write it as 1.2340 or as 1234"),
        ("2,\"1,234\"", "line 1, column 2: 1,234 may have"),
        (",x,y\n0,1.5,2.5", "column 1 has no name in line 1"),
        ("0,1\n1.5,2.0", "line 1 may be the column numbers"),
    ] {
        let error = format!("{:#}", parse(text).expect_err(text));
        assert!(error.contains(cause), "{text:?}: {error}");
    }
    assert_eq!(parse("sep=;\n1,5\n2").unwrap().numbers, [1.5, 2.0]);
    assert_eq!(parse("-1.234.567;2").unwrap().numbers, [-1234567.0, 2.0]);
    assert_eq!(parse("1,000;1,234.5").unwrap().numbers, [1e3, 1234.5]);
    assert_eq!(parse("0,1\n2,3").unwrap().rows, 2);
    assert_eq!(parse("1.234;2.000").unwrap().numbers, [1.234, 2.0]);
}
