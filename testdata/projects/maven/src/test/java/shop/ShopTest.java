package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class ShopTest {
    @Test
    public void totalHasTheTax() {
        assertEquals(12, Shop.total(10, 2));
    }
}
