import type Sqlite from 'better-sqlite3';
import {
  type CompiledQuery,
  type LimitNode,
  type QueryResult,
  type SelectQueryNode,
  SqliteAdapter,
  SqliteQueryCompiler,
} from 'kysely';
import type { Queries } from '../database.js';
import { queriesWith } from '../queries-with.js';

interface CachedStatement {
  statement: Sqlite.Statement<unknown[], unknown[]>;
  columns: { name: string; decode: (value: unknown) => unknown }[];
}

const MAX_CACHED_STATEMENTS = 300;

const adapter = new SqliteAdapter();

class SqliteCompiler extends SqliteQueryCompiler {
  /** With a bare parameter as its limit, SQLite would plan the statement anew each time that it runs. */
  protected override visitLimit(node: LimitNode): void {
    super.visitLimit(node);
    this.append(' + 0');
  }

  /** With one writer at a time, there are no locked rows to skip. */
  protected override visitSelectQuery({ endModifiers, ...node }: SelectQueryNode): void {
    super.visitSelectQuery(node);
  }
}

/** Inside a transaction errors stay as they are, so that no work takes one for a refusal and goes on. */
export function queriesOn(handle: Sqlite.Database, onQuery: () => void, explain = (error: unknown) => error): Queries {
  const connection = new SqliteConnection(handle);
  return queriesWith(adapter, new SqliteCompiler(), (query) => {
    onQuery();
    try {
      return connection.executeQuery(query);
    } catch (error) {
      throw explain(error);
    }
  });
}

class SqliteConnection {
  private readonly statements = new Map<string, CachedStatement>();

  constructor(private readonly handle: Sqlite.Database) {}

  executeQuery<R>({ sql, parameters }: CompiledQuery): Promise<QueryResult<R>> {
    const { statement, columns } = this.prepare(sql);
    const values = parameters.map(encode);
    if (!statement.reader) return Promise.resolve({ rows: [], numAffectedRows: BigInt(statement.run(values).changes) });
    const rows = statement.all(values).map((cells) => {
      const row: Record<string, unknown> = {};
      columns.forEach(({ name, decode }, i) => (row[name] = cells[i] === null ? null : decode(cells[i])));
      return row as R;
    });
    return Promise.resolve({ rows });
  }

  private prepare(sql: string): CachedStatement {
    let cached = this.statements.get(sql);
    if (!cached) {
      if (this.statements.size >= MAX_CACHED_STATEMENTS) this.statements.clear();
      const statement = this.handle.prepare<unknown[], unknown[]>(sql);
      const columns = statement.reader ? statement.raw().columns() : [];
      cached = { statement, columns: columns.map(({ name }) => ({ name, decode: decoderFor(name) })) };
      this.statements.set(sql, cached);
    }
    return cached;
  }
}

function encode(value: unknown): unknown {
  return value instanceof Date || typeof value === 'boolean' ? Number(value) : value;
}

/** SQLite has no date or boolean type, so a column's name says what it holds. */
function decoderFor(column: string): (value: unknown) => unknown {
  if (/(_at|Time)$/.test(column)) return (value) => new Date(value as number);
  return /^(is_|Is[A-Z])/.test(column) ? Boolean : (value) => value;
}
