//! What samples keep, and where they came from.

use super::*;

fn counting(count: usize) -> String {
    (1..=count).map(|number| format!(" {number}")).collect::<String>() + "\n"
}

#[test]
fn a_line_is_thinned_only_if_asked_and_long() {
    let (short, long) = (text(&counting(1024)), text(&counting(1100)));
    assert_eq!(Sampling::THINNED.apply(&short), short);
    assert_eq!(Sampling::ALL.apply(&long), long);
    // Every 18th would do, but the stride is odd.
    let kept: String = (1..=1100).step_by(19).map(|number| format!(" {number}")).collect();
    assert_eq!(Sampling::THINNED.apply(&long), text(&format!("{kept} (of 1100 numbers)\n")));
}

#[test]
fn a_place_among_samples_leads_back_to_the_whole() {
    let value = text(&format!("{}{}", "\n".repeat(10), counting(1100)));
    let locate = |is_thinned, place| Sampling { step: 5, is_thinned }.locate(place, &value);
    assert_eq!(locate(false, Place::Index(3)), Place::Index(15));
    assert_eq!(locate(false, Place::Line(3)), Place::Line(11));
    assert_eq!(locate(false, Place::Column(3, 4)), Place::Column(11, 4));
    assert_eq!(locate(true, Place::Column(3, 4)), Place::Column(11, 58));
    // The count that ends a thinned line stands for its last number.
    assert_eq!(locate(true, Place::Column(3, 59)), Place::Column(11, 1100));
    assert_eq!(locate(true, Place::Digest), Place::Digest);
}
