package zpage.planner;

/** What the planner must know of a client. */
public interface Nodes {
  /** Whether keys lie in slots. */
  boolean isCluster();

  /** Whether a cluster's replicas may serve its reads. */
  boolean readsClusterReplicas();

  /** A name for the shard of this key. */
  String nodeOf(String key);

  /** The exception that the driver would throw for this reply. */
  RuntimeException serverError(String message);

  /** Whether the driver can send no module's command, and no classic read as it is. */
  default boolean sendsOnlyScripts() {
    return false;
  }
}
