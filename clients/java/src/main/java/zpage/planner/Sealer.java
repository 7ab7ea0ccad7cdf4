package zpage.planner;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import zpage.InvalidCursorException;

/** Makes cursors that show nothing and cannot be changed. docs/sealed-cursors.md has the format. */
public final class Sealer {
  private static final byte VERSION = 1;
  private static final String KEY_LABEL = "zpage sealed cursor 1";
  private static final int SHORTEST_SECRET = 32;
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BYTES = 16;
  private static final int REV = 1;
  private static final int HAS_PIN = 2;
  private static final int EITHER_DIRECTION = 4;
  private static final SecureRandom RANDOM = new SecureRandom();

  /** A cipher is slow to make, and is not safe for threads. */
  private static final ThreadLocal<Cipher> CIPHER = new ThreadLocal<>();

  private final List<SecretKeySpec> keys = new ArrayList<>();

  /** It seals with the first secret, and opens with any. */
  public Sealer(List<byte[]> secrets) {
    if (secrets.isEmpty() || secrets.stream().anyMatch(secret -> secret.length < SHORTEST_SECRET)) {
      throw new IllegalArgumentException(
          "sealing needs a secret, and each must have at least " + SHORTEST_SECRET + " bytes");
    }
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      for (byte[] secret : secrets) {
        mac.init(new SecretKeySpec(secret, mac.getAlgorithm()));
        keys.add(new SecretKeySpec(mac.doFinal(Bytes.array(KEY_LABEL)), "AES"));
      }
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }

  /** Gives another text each time. */
  public String seal(Cursor cursor, String scope) {
    byte[] member = Bytes.array(cursor.entry().member());
    int direction = cursor.rev() == null ? EITHER_DIRECTION : cursor.rev() ? REV : 0;
    ByteBuffer plain = ByteBuffer.allocate((cursor.pin() == null ? 9 : 17) + member.length);
    plain
        .put((byte) (cursor.pin() == null ? direction : direction | HAS_PIN))
        .putDouble(cursor.entry().score());
    if (cursor.pin() != null) {
      plain.putDouble(cursor.pin());
    }
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    byte[] sealed =
        crypt(Cipher.ENCRYPT_MODE, keys.get(0), nonce, scope, plain.put(member).array());
    return Bytes.toBase64(
        ByteBuffer.allocate(1 + NONCE_BYTES + sealed.length)
            .put(VERSION)
            .put(nonce)
            .put(sealed)
            .array());
  }

  /** Reads a cursor that was sealed with the same scope. */
  public Cursor open(String text, String scope) {
    byte[] data = text.length() <= 2 * Cursor.MAX_BYTES ? Bytes.fromBase64(text) : null;
    if (data == null || data.length <= 1 + NONCE_BYTES + TAG_BYTES || data[0] != VERSION) {
      throw invalid("it is not a sealed cursor that this release can read");
    }
    byte[] nonce = Arrays.copyOfRange(data, 1, 1 + NONCE_BYTES);
    byte[] sealed = Arrays.copyOfRange(data, 1 + NONCE_BYTES, data.length);
    for (SecretKeySpec key : keys) {
      byte[] plain = crypt(Cipher.DECRYPT_MODE, key, nonce, scope, sealed);
      if (plain != null) {
        return unpack(ByteBuffer.wrap(plain));
      }
    }
    throw invalid("it was changed, or sealed with another secret or scope");
  }

  static InvalidCursorException invalid(String fault) {
    return new InvalidCursorException("ERR invalid cursor, " + fault, null);
  }

  private static Cursor unpack(ByteBuffer plain) {
    byte flags = plain.get();
    double score = plain.getDouble();
    Double pin = (flags & HAS_PIN) == 0 ? null : plain.getDouble();
    Boolean rev = (flags & EITHER_DIRECTION) == 0 ? (flags & REV) != 0 : null;
    return new Cursor(new Entry(score, ISO_8859_1.decode(plain).toString()), rev, pin);
  }

  /** Null if the data was not sealed with this key and scope. */
  private static byte[] crypt(
      int mode, SecretKeySpec key, byte[] nonce, String scope, byte[] data) {
    try {
      if (CIPHER.get() == null) {
        CIPHER.set(Cipher.getInstance("AES/GCM/NoPadding"));
      }
      Cipher cipher = CIPHER.get();
      cipher.init(mode, key, new GCMParameterSpec(8 * TAG_BYTES, nonce));
      cipher.updateAAD(Bytes.array((char) VERSION + scope));
      return cipher.doFinal(data);
    } catch (AEADBadTagException mismatch) {
      return null;
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }
}
