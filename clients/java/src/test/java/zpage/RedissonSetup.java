package zpage;

import org.redisson.Redisson;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.redisson.config.NameMapper;
import org.redisson.config.Protocol;
import org.redisson.config.ReadMode;

/** Connects with Redisson. */
final class RedissonSetup {
  static Pager<?, ?> connect(Setup setup) {
    Setup.LACKS.add("waiting");
    var config =
        new Config()
            .setProtocol(setup.protocol() == 3 ? Protocol.RESP3 : Protocol.RESP2)
            .setNettyThreads(2);
    config.setCodec(setup.text() ? StringCodec.INSTANCE : ByteArrayCodec.INSTANCE);
    config.setNameMapper(
        new NameMapper() {
          @Override
          public String map(String name) {
            return setup.keyPrefix() + name;
          }

          @Override
          public String unmap(String name) {
            return name.substring(setup.keyPrefix().length());
          }
        });
    String address = "redis://" + Setup.HOST + ":" + setup.port();
    ReadMode reads = setup.replicas() ? ReadMode.SLAVE : ReadMode.MASTER;
    if (setup.cluster()) {
      config
          .useClusterServers()
          .addNodeAddress(address)
          .setReadMode(reads)
          .setScanInterval(500)
          .setMasterConnectionMinimumIdleSize(1)
          .setSlaveConnectionMinimumIdleSize(1);
    } else if (setup.sentinel()) {
      config
          .useSentinelServers()
          .addSentinelAddress(address)
          .setMasterName("main")
          .setReadMode(reads)
          .setCheckSentinelsList(false)
          .setMasterConnectionMinimumIdleSize(1);
    } else {
      config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(1);
    }
    return RedissonPager.of(Redisson.create(config));
  }
}
