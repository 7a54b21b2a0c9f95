//! What repeated runs excuse.

use super::*;

fn spread(runs: &[Value]) -> Option<Spread> {
    Spread::of(&Vec::from_iter(runs))
}

#[test]
fn noise_excuses_a_number_only_where_it_was_measured() {
    let table = |early: f64, late: f64, count: u32| {
        let row = |step: usize| {
            format!(
                "{step} {:.3} {}\n",
                if step < 15 { early } else { late },
                if step < 15 { 7 } else { count }
            )
        };
        Value::Text((0..20).map(row).collect())
    };
    let runs = [table(1.0, 2.0, 100), table(1.0, 2.1, 102), table(1.0, 1.9, 101)];
    let spread = Spread::of(&runs.each_ref()).unwrap();
    let against = |got: Value| {
        got.compare(
            &runs[0],
            &Allowance { spread: Some((&spread, Sampling::ALL)), ..Allowance::of(None) },
        )
        .unwrap()
    };
    assert_eq!(against(table(1.0, 2.5, 105)).grade, Grade::Tolerated);
    assert_eq!(against(table(1.0, 2.0, 120)).first.place, Place::Column(16, 3));
    let early = against(table(1.01, 3.0, 100));
    assert_eq!(
        (early.grade, early.first.place, early.growth[4]),
        (Grade::Wrong, Place::Column(1, 2), 1.0)
    );
}

#[test]
fn a_large_noisy_number_does_not_excuse_a_small_one_beside_it() {
    let run =
        |sum: f64, share: f64, count: u32| Value::Text(format!("{sum:.1}\n{share:.3}\n{count}\n"));
    let runs = [1e6, 1e6 + 50.0, 1e6 - 50.0].map(|sum| run(sum, 0.5, 7));
    let spread = Spread::of(&runs.each_ref()).unwrap();
    let allowance = Allowance {
        spread: Some((&spread, Sampling::ALL)),
        ..Allowance::of(Some(Tolerance::EXACT))
    };
    let grade = |got: Value| got.compare(&runs[0], &allowance).unwrap().grade;
    assert_eq!(
        [run(1e6 + 300.0, 0.5, 7), run(1e6, 0.6, 7), run(1e6, 0.5, 8)].map(grade),
        [Grade::Tolerated, Grade::Wrong, Grade::Wrong]
    );
}

#[test]
fn noise_excuses_up_to_four_times_the_range() {
    let kinds: [fn(i32) -> Value; 3] = [
        |n| Value::Array(Array::from_bits(I32, [n as u64])),
        |n| floats(&[n as f32]),
        |n| text(&format!("{n}")),
    ];
    for value in kinds {
        let spread = spread(&[101, 100, 103].map(value)).unwrap();
        let allowance = Allowance { spread: Some((&spread, Sampling::ALL)), ..Allowance::EXACT };
        let grade = |n| value(n).compare(&value(100), &allowance).unwrap().grade;
        assert_eq!([112, 113].map(grade), [Grade::Tolerated, Grade::Wrong]);
        assert_eq!(spread.largest(), 3.0);
    }
}

#[test]
fn noise_does_not_excuse_integers_too_large_to_tell_apart_as_floats() {
    let value = |n: u64| Value::Array(Array::from_bits(U64, [u64::MAX - n]));
    let spread = spread(&[value(0), value(0)]).unwrap();
    let allowance = Allowance { spread: Some((&spread, Sampling::ALL)), ..Allowance::EXACT };
    assert_eq!(value(1).compare(&value(0), &allowance).unwrap().grade, Grade::Wrong);
}

#[test]
fn a_number_lends_its_noise_to_four_rows_on_each_side() {
    let run = |x| floats(&Vec::from_iter((0..13).map(|row| if row == 6 { x } else { 8.0 })));
    let spread = spread(&[run(8.0), run(7.0)]).unwrap();
    let limits: Vec<f64> = (0..14).map(|row| spread.limit(row, 0)).collect();
    assert_eq!(limits, [&[0.0; 2][..], &[4.0; 9], &[0.0; 3]].concat());
}

#[test]
fn a_sample_has_the_noise_of_its_own_row() {
    let run = |x| floats(&Vec::from_iter((0..11).map(|row| if row == 10 { x } else { 8.0 })));
    let spread = spread(&[run(8.0), run(7.0)]).unwrap();
    let allowance = Allowance {
        spread: Some((&spread, Sampling { step: 10, is_thinned: false })),
        ..Allowance::EXACT
    };
    let difference = run(9.0).sample(10).compare(&run(8.0).sample(10), &allowance);
    assert_eq!(difference.unwrap().grade, Grade::Tolerated);
}

#[test]
fn a_larger_neighbour_lends_in_proportion_or_a_hundred_times_the_own_range() {
    let limit = |own: [f32; 2]| {
        spread(&[floats(&[own[0], 4096.0]), floats(&[own[1], 3072.0])]).unwrap().limit(0, 0)
    };
    assert_eq!(limit([8.0, 8.0]), 4.0 * 2.0);
    assert_eq!(limit([8.0, 7.5]), 4.0 * 50.0);
    assert_eq!(limit([8192.0, 8192.0]), 4.0 * 1024.0);
}

#[test]
fn noise_stays_in_its_column_and_its_kind_of_line() {
    let spread = spread(&[text("a 8 8\nb 8 8\nb 8 8\n"), text("a 8 8\nb 8 8\nb 7 8\n")]).unwrap();
    let limits =
        [(0, 0), (0, 2), (1, 0), (1, 1), (1, 2)].map(|(row, column)| spread.limit(row, column));
    assert_eq!(limits, [0.0, 0.0, 4.0, 0.0, 0.0]);
}

#[test]
fn bytes_changed_words_and_infinities_are_not_noise() {
    assert!(spread(&[0, 1].map(|byte| Value::Array(Array::from_bits(U8, [byte])))).is_none());
    assert!(spread(&[text("up 1"), text("down 1")]).is_none());
    assert_eq!(spread(&[floats(&[1.0]), floats(&[f32::INFINITY])]).unwrap().limit(0, 0), 0.0);
}

#[test]
fn a_thinned_line_has_the_spread_of_its_own_numbers() {
    let run = |noisy: f64, steady: f64| {
        // Every 17th number is kept: the noisy one is the 34th, and a steady one the 51st.
        let mut numbers = vec![1.0; 1025];
        (numbers[34], numbers[51]) = (noisy, steady);
        text(&format!("{:?}\n{numbers:?}\n", [1.0; 100]))
    };
    let spread = Spread::of(&[&run(1.0, 1.0), &run(2.0, 1.0)]).unwrap();
    let allowance = Allowance { spread: Some((&spread, Sampling::THINNED)), ..Allowance::EXACT };
    let grade = |got: Value| {
        let [got, want] = [got, run(1.0, 1.0)].map(|it| Sampling::THINNED.apply(&it));
        got.compare(&want, &allowance).unwrap().grade
    };
    assert_eq!([run(3.0, 1.0), run(1.0, 3.0)].map(grade), [Grade::Tolerated, Grade::Wrong]);
}
