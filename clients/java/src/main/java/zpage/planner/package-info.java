/**
 * All that a pager decides, with no I/O. It is not for applications, and may change in any release.
 *
 * <p>A string here holds bytes, one for each character, so that it compares as the server does.
 */
package zpage.planner;
