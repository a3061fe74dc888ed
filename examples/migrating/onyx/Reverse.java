import java.util.Scanner;

public class Reverse {
    public static void main(String[] args) {
        System.out.println(new StringBuilder(new Scanner(System.in).nextLine()).reverse());
    }
}
