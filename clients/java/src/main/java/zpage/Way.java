package zpage;

/** How pages are served. */
public enum Way {
  MODULE,
  SCRIPT,
  /** A plain page from classic reads, which the pager builds itself. */
  NATIVE
}
