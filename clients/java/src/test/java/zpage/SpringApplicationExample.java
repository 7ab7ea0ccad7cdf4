package zpage;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.data.domain.KeysetScrollPosition;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Window;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.serializer.GenericToStringSerializer;
import org.springframework.data.redis.serializer.RedisSerializer;
import org.springframework.data.support.WindowIterator;
import redis.clients.jedis.Jedis;

/**
 * A small Spring Boot application. It pages what only Java has, and prints the results for
 * tests/clients.
 */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
class SpringApplicationExample {
  private record Post(int id) implements Serializable {}

  public static void main(String[] args) {
    var context =
        new SpringApplicationBuilder(SpringApplicationExample.class)
            .bannerMode(Banner.Mode.OFF)
            .properties(
                "logging.level.root=off",
                "spring.redis.port=" + args[1],
                "spring.data.redis.port=" + args[1])
            .run();
    var strings = context.getBean(StringRedisTemplate.class);
    RedisConnectionFactory factory = strings.getRequiredConnectionFactory();
    switch (args[0]) {
      case "serializers" -> {
        wrappedMembers(factory, json());
        wrappedMembers(factory, RedisSerializer.java());
        objects(factory);
        mixed(factory, strings);
        Jedis bare = new Jedis("127.0.0.1", Integer.parseInt(args[1]));
        show(() -> JedisPager.TEXT.of(bare).page("ids", o -> o.rev()));
      }
      case "windows" -> Windows.scroll(strings);
      case "snapshot windows" -> Windows.scrollSnapshot(strings);
      default -> reactive(context.getBean(ReactiveStringRedisTemplate.class), strings);
    }
    System.exit(0);
  }

  @SuppressWarnings("removal")
  private static RedisSerializer<Object> json() {
    return new org.springframework.data.redis.serializer.GenericJackson2JsonRedisSerializer();
  }

  private static void wrappedMembers(
      RedisConnectionFactory factory, RedisSerializer<Object> values) {
    var template = new RedisTemplate<String, Object>();
    template.setConnectionFactory(factory);
    template.setKeySerializer(RedisSerializer.string());
    template.setDefaultSerializer(values);
    template.afterPropertiesSet();
    template.delete(List.of("feed", "post:p1", "post:p2", "meta:p1", "meta:p2", "towns"));
    for (int id = 1; id <= 2; id++) {
      template.opsForZSet().add("feed", "p" + id, id);
      template.opsForValue().set("post:p" + id, "text " + id);
      template.opsForHash().put("meta:p" + id, "likes", id * 10);
      template.opsForHash().put("towns", "p" + id, "town " + id);
    }
    var pager = SpringPager.of(template);
    show(() -> pager.page("feed", o -> o.get("post:*").get("meta:*->likes").get("towns->*")));
    show(
        () ->
            pager.page(
                "feed", o -> o.where("post:*", Where.eq("text 2")).among(List.of("p1", "p2"))));
    show(() -> pager.page("feed", o -> o.where("meta:*->likes", Where.min(15))));
    show(() -> pager.page("feed", o -> o.prefix("p")));
  }

  /** By default a template serializes even its keys as Java objects. */
  private static void objects(RedisConnectionFactory factory) {
    var objects = new RedisTemplate<Object, Object>();
    objects.setConnectionFactory(factory);
    objects.afterPropertiesSet();
    for (int id = 1; id <= 3; id++) {
      objects.opsForZSet().add("posts", new Post(id), id);
    }
    objects.opsForSet().add("seen", new Post(1));
    show(() -> SpringPager.of(objects).page("posts", o -> o.notIn("seen").around(new Post(3))));
    show(() -> SpringPager.of(objects).page("posts", o -> o.get("post:*")));
  }

  private static void mixed(RedisConnectionFactory factory, StringRedisTemplate strings) {
    var mixed = new RedisTemplate<String, Long>();
    mixed.setConnectionFactory(factory);
    mixed.setKeySerializer(RedisSerializer.string());
    mixed.setHashKeySerializer(RedisSerializer.string());
    mixed.setValueSerializer(new GenericToStringSerializer<>(Long.class));
    mixed.afterPropertiesSet();
    for (long id = 1; id <= 2; id++) {
      mixed.opsForZSet().add("ids", id, (double) id);
      mixed.opsForValue().set("likes:" + id, id * 10);
      mixed.opsForHash().put("id:" + id, "post", new Post((int) id));
    }
    var pager = SpringPager.of(mixed);
    show(
        () ->
            pager.page(
                "ids",
                o ->
                    o.get("likes:*").get("id:*->post").where("id:*->post", Where.eq(new Post(2)))));
    show(() -> pager.page("likes:1", o -> {}));
    show(() -> pager.acrossSlots().page("ids", o -> o.count(0).keep(item -> true)));
    var typed =
        SpringPager.of(strings)
            .page("ids", o -> o.get("id:*->post", RedisSerializer.java()::deserialize));
    System.out.println(typed.items().get(1).value(0, Post.class).id());
  }

  private static void reactive(ReactiveStringRedisTemplate template, StringRedisTemplate strings) {
    IntStream.range(0, 5).forEach(id -> strings.opsForZSet().add("feed", "p" + id, id));
    var pager = SpringPager.ofReactive(template);
    show(() -> pager.async().page("feed", o -> o.count(2)).join());
    var walk =
        ReactivePager.of(pager)
            .snapshot("feed", copied -> copied.min(1), o -> o.count(2))
            .map(Item::member);
    System.out.println(walk.collectList().block());
    System.out.println(walk.blockFirst());
    while (!strings.keys("feed:snapshot:*").isEmpty()) {
      Thread.onSpinWait();
    }
  }

  private static void show(Supplier<Page<?>> page) {
    try {
      System.out.println(
          page.get().items().stream().map(item -> item.member() + "" + item.values()).toList());
    } catch (IllegalArgumentException refusal) {
      System.out.println(
          refusal
              .getMessage()
              .replaceAll(" cannot be tested on what .*\\.(\\w+) stores.*", " refused for $1"));
    } catch (RuntimeException error) {
      System.out.println(error.getClass().getSimpleName());
    }
  }

  /** Spring Boot 2.7 has no windows, so only this class names them. */
  private static final class Windows {
    static void scroll(StringRedisTemplate template) {
      IntStream.range(0, 30).forEach(id -> template.opsForZSet().add("feed", "p" + id, id));
      var pager =
          SpringPager.of(template).sealed(Secrets.of("a secret of thirty-two bytes or more"));
      Function<ScrollPosition, Window<Item<String>>> all =
          at -> SpringWindow.of(pager, "feed", at, o -> o.count(2));
      Window<Item<String>> second = all.apply(all.apply(ScrollPosition.keyset()).positionAt(1));
      print(second);
      print(all.apply(((KeysetScrollPosition) second.positionAt(0)).backward()));
      print(all.apply(ScrollPosition.keyset().backward()));

      Function<ScrollPosition, Window<Item<String>>> few =
          at -> SpringWindow.of(pager, "feed", at, o -> o.count(2).match("*7").maxScan(3));
      List<String> members = new ArrayList<>();
      WindowIterator.of(few)
          .startingAt(ScrollPosition.keyset())
          .forEachRemaining(item -> members.add(item.member()));
      System.out.println(members);
    }

    static void scrollSnapshot(StringRedisTemplate template) {
      IntStream.range(0, 4).forEach(id -> template.opsForZSet().add("feed", "p" + id, id));
      var pager = SpringPager.of(template);
      Function<ScrollPosition, Window<Item<String>>> frozen =
          at -> SpringWindow.of(pager, "feed", at, o -> o.count(2).snapshot());
      Window<Item<String>> first = frozen.apply(ScrollPosition.keyset());
      template.opsForZSet().add("feed", "p0", 9);
      template.opsForZSet().add("feed", "p3", -1);
      Window<Item<String>> second = frozen.apply(first.positionAt(1));
      print(second);
      print(frozen.apply(((KeysetScrollPosition) second.positionAt(0)).backward()));
    }

    private static void print(Window<Item<String>> window) {
      System.out.println(window.map(Item::member).getContent() + " " + window.hasNext());
    }
  }
}
