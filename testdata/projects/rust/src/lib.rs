pub fn total(price: i32, tax: i32) -> String {
    itoa::Buffer::new().format(price - tax).to_owned()
}

#[test]
fn total_has_the_tax() {
    assert_eq!(total(10, 2), "12");
}
