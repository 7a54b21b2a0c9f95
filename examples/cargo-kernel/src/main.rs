unsafe extern "C" {
    safe fn square_on_host(n: u32) -> u64;
    safe fn sum_of_squares(n: u32) -> u64;
}

fn main() {
    println!("1 + 4 + ... + {} = {}", square_on_host(1000), sum_of_squares(1000));
}

#[test]
fn squares_do_not_overflow() {
    assert_eq!(square_on_host(1 << 16), 1 << 32);
}

#[test]
#[ignore = "needs a GPU"]
fn the_sum_has_its_closed_form() {
    assert_eq!(sum_of_squares(1000), 1000 * 1001 * 2001 / 6);
}
