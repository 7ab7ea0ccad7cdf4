"""A GraphQL server with one Relay connection."""

from graphql import build_schema, graphql

SCHEMA = build_schema("""
    type Query { posts(first: Int, after: String, last: Int, before: String): PostConnection! }
    type PostConnection { edges: [PostEdge!]!, pageInfo: PageInfo!, totalCount: Int }
    type PostEdge { node: String!, cursor: String! }
    type PageInfo { hasPreviousPage: Boolean!, hasNextPage: Boolean!, startCursor: String, endCursor: String }
""")


async def execute(pager, keys, options, query):
    def posts(info, **args):
        return pager.connection(keys, **options, **args, node=lambda item: item.member)

    return (await graphql(SCHEMA, query, root_value={"posts": posts})).formatted
