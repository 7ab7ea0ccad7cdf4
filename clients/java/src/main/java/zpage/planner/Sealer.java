package zpage.planner;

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

/** Makes cursors that show nothing and cannot be changed. docs/sealed-cursors.md has the format. */
public final class Sealer {
  /** Format 1 is format 2 without a list or a moment. */
  private static final byte FORMAT = 2;

  /** This one is format 2 with a digest. */
  private static final byte DIGEST_FORMAT = 3;

  private static final byte CHANGES_FORMAT = 4;

  private static final String KEY_LABEL = "zpage sealed cursor 1";
  private static final int SHORTEST_SECRET = 32;
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BYTES = 16;
  private static final int LIST_BYTES = 7;
  private static final int DIGEST_BYTES = 6;
  private static final int REV = 1;
  private static final int HAS_PIN = 2;
  private static final int EITHER_DIRECTION = 4;
  private static final int HAS_LIST = 8;
  private static final int HAS_MOMENT = 16;
  private static final int HAS_DIGEST = 32;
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

  /** Gives another text each time. The cursor belongs to the list, which is a key or null. */
  public String seal(Cursor cursor, String scope, String list) {
    int flags = cursor.rev() == null ? EITHER_DIRECTION : cursor.rev() ? REV : 0;
    String data = bytesOf(cursor.entry().score());
    if (cursor.pin() != null) {
      flags |= HAS_PIN;
      data += bytesOf(cursor.pin());
    }
    if (list != null) {
      flags |= HAS_LIST;
      data += listHash(list);
    }
    if (cursor.moment() != null) {
      flags |= HAS_MOMENT;
      data += (char) cursor.moment().length() + cursor.moment();
    }
    if (cursor.digest() != null) {
      flags |= HAS_DIGEST;
      data += Bytes.of(Bytes.fromBase64(cursor.digest()));
    }
    byte format = cursor.digest() == null ? FORMAT : DIGEST_FORMAT;
    return encrypt(format, Bytes.array((char) flags + data + cursor.entry().member()), scope);
  }

  /** Reads a cursor that was sealed with the same scope. With a list, it refuses one of another. */
  public Cursor open(String text, String scope, String list) {
    return unpack(ByteBuffer.wrap(decrypt(text, scope, false)), list);
  }

  /** The server has bound such a cursor to its key already. */
  String sealChanges(String plain, String scope) {
    return encrypt(CHANGES_FORMAT, Bytes.array(plain), scope);
  }

  String openChanges(String text, String scope) {
    return Bytes.of(decrypt(text, scope, true));
  }

  private String encrypt(byte format, byte[] plain, String scope) {
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    byte[] sealed = crypt(Cipher.ENCRYPT_MODE, keys.get(0), nonce, (char) format + scope, plain);
    return Bytes.toBase64(
        ByteBuffer.allocate(1 + NONCE_BYTES + sealed.length)
            .put(format)
            .put(nonce)
            .put(sealed)
            .array());
  }

  private byte[] decrypt(String text, String scope, boolean isOfChanges) {
    byte[] data = text.length() <= 2 * Cursor.MAX_BYTES ? Bytes.fromBase64(text) : null;
    if (data == null
        || data.length <= 1 + NONCE_BYTES + TAG_BYTES
        || data[0] < 1
        || data[0] > CHANGES_FORMAT) {
      throw invalid("it is not a sealed cursor that this release can read");
    } else if (isOfChanges != (data[0] == CHANGES_FORMAT)) {
      throw invalid("it was " + (isOfChanges ? "not " : "") + "made with CHANGES");
    }
    byte[] nonce = Arrays.copyOfRange(data, 1, 1 + NONCE_BYTES);
    byte[] sealed = Arrays.copyOfRange(data, 1 + NONCE_BYTES, data.length);
    for (SecretKeySpec key : keys) {
      byte[] plain = crypt(Cipher.DECRYPT_MODE, key, nonce, (char) data[0] + scope, sealed);
      if (plain != null) {
        return plain;
      }
    }
    throw invalid("it was changed, or sealed with another secret or scope");
  }

  static Refusal invalid(String fault) {
    return Refusal.of("invalid cursor, %s", fault);
  }

  private static String bytesOf(double number) {
    return Bytes.of(ByteBuffer.allocate(Double.BYTES).putDouble(number).array());
  }

  private static String listHash(String list) {
    return Bytes.of(Bytes.digest("SHA-256", list)).substring(0, LIST_BYTES);
  }

  private static Cursor unpack(ByteBuffer plain, String list) {
    byte flags = plain.get();
    double score = plain.getDouble();
    Double pin = (flags & HAS_PIN) == 0 ? null : plain.getDouble();
    String owner = (flags & HAS_LIST) == 0 ? null : take(plain, LIST_BYTES);
    if (owner != null && list != null && !owner.equals(listHash(list))) {
      throw invalid("it belongs to another list");
    }
    String moment = (flags & HAS_MOMENT) == 0 ? null : take(plain, plain.get());
    Boolean rev = (flags & EITHER_DIRECTION) == 0 ? (flags & REV) != 0 : null;
    String digest =
        (flags & HAS_DIGEST) == 0 ? null : Bytes.toBase64(Bytes.array(take(plain, DIGEST_BYTES)));
    Entry entry = new Entry(score, take(plain, plain.remaining()));
    return new Cursor(entry, rev, pin, moment, false, digest);
  }

  private static String take(ByteBuffer plain, int length) {
    byte[] bytes = new byte[length];
    plain.get(bytes);
    return Bytes.of(bytes);
  }

  /** Null if the data was not sealed with this key, format and scope. */
  private static byte[] crypt(
      int mode, SecretKeySpec key, byte[] nonce, String formatAndScope, byte[] data) {
    try {
      if (CIPHER.get() == null) {
        CIPHER.set(Cipher.getInstance("AES/GCM/NoPadding"));
      }
      Cipher cipher = CIPHER.get();
      cipher.init(mode, key, new GCMParameterSpec(8 * TAG_BYTES, nonce));
      cipher.updateAAD(Bytes.array(formatAndScope));
      return cipher.doFinal(data);
    } catch (AEADBadTagException mismatch) {
      return null;
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }
}
