package zpage.planner;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;

/** Goes between bytes and the strings that hold them. */
public final class Bytes {
  private Bytes() {}

  /** A string with one character for each byte. */
  public static String of(byte[] bytes) {
    return new String(bytes, ISO_8859_1);
  }

  /** A string with one character for each byte of the text's UTF-8. */
  public static String ofText(String text) {
    return of(text.getBytes(UTF_8));
  }

  /** The bytes that such a string holds. */
  public static byte[] array(String bytes) {
    return bytes.getBytes(ISO_8859_1);
  }

  /** Null if the bytes are not UTF-8. */
  static String text(byte[] bytes) {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException notText) {
      return null;
    }
  }

  static byte[] digest(String algorithm, String bytes) {
    try {
      return MessageDigest.getInstance(algorithm).digest(array(bytes));
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }

  static String toBase64(byte[] data) {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(data);
  }

  /** Null unless the text is the one way to write its bytes. */
  static byte[] fromBase64(String text) {
    try {
      byte[] data = Base64.getUrlDecoder().decode(text);
      return toBase64(data).equals(text) ? data : null;
    } catch (IllegalArgumentException notBase64) {
      return null;
    }
  }

  /** The start of a user's bytes, as printable ASCII. */
  static String quoted(String data) {
    StringBuilder shown = new StringBuilder("'");
    for (char each : data.substring(0, Math.min(data.length(), 32)).toCharArray()) {
      int named = "\t\r\n'\"\\".indexOf(each);
      if (named >= 0) {
        shown.append('\\').append("trn'\"\\".charAt(named));
      } else {
        shown.append(each < ' ' || each > '~' ? "\\x%02x".formatted((int) each) : each);
      }
    }
    return shown + (data.length() > 32 ? "...'" : "'");
  }
}
