// A GraphQL server with one Relay connection.
import { buildSchema, graphql } from "graphql";

const schema = buildSchema(`
  type Query { posts(first: Int, after: String, last: Int, before: String): PostConnection! }
  type PostConnection { edges: [PostEdge!]!, pageInfo: PageInfo!, totalCount: Int }
  type PostEdge { node: String!, cursor: String! }
  type PageInfo { hasPreviousPage: Boolean!, hasNextPage: Boolean!, startCursor: String, endCursor: String }
`);

export function execute(pager, keys, options, source) {
  const posts = (args) => pager.connection(keys, { ...options, ...args, node: (item) => item.member });
  return graphql({ schema, source, rootValue: { posts } });
}
