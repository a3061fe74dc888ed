package shop;

public class Shop {
    public static int total(int price, int tax) {
        return price - tax;
    }
}
