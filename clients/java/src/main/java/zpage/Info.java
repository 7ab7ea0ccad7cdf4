package zpage;

/**
 * Where a page lies in its range.
 *
 * @param total null, like {@code offset}, if counting the range would take more than maxScan
 * @param first the cursor of the page's first entry, or null if it has none
 */
public record Info(
    Long total, Long offset, String first, String last, boolean hasPrev, boolean hasNext) {}
