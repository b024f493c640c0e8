export type ErrorKind =
  | "invalid"
  | "not_found"
  | "forbidden"
  | "upstream"
  | "timeout"
  | "cancelled"
  | "rate_limited"
  | "unavailable"
  | "internal";

export interface Violation {
  path: string;
  code: string;
  message: string;
}

/** A failed call. A handler throws one to tell the caller something, and no stack is logged. */
export class ToolError extends Error {
  override name = "ToolError";
  kind: ErrorKind;
  /** The argument that a handler blames. */
  argument: string | undefined;
  /** For a call that was refused, each of its faults. */
  errors: Violation[];

  constructor(message: string, details: { kind?: ErrorKind; argument?: string; errors?: Violation[] } = {}) {
    super(message);
    this.kind = details.kind ?? "invalid";
    this.argument = details.argument;
    this.errors = details.errors ?? [];
  }
}
