/** The port to wherever Ollama runs on AWS. A laptop has none, and uses the server that is already there. */

import { RunError } from "../base/errors.ts";
import type { ModelSpec } from "../models/model.ts";
import type { Gateway } from "../run/gateway-protocol.ts";
import { modelsOfRun } from "../run/models.ts";
import type { Task } from "../task/task.ts";

export const OLLAMA_PORT = 11434;

/** The instance reads `deadline` and `pull` from its metadata. infra/gpu/user-data.sh spells the same names. */
export const TAGS = { stack: "espo-stack", attempt: "espo-attempt", deadline: "espo-deadline", pull: "espo-pull-" };

export interface LaunchRequest {
  /** The same token never gives a second instance. */
  token: string;
  attempt: string;
  type: string;
  subnet: string;
  /** When the instance turns itself off, in epoch milliseconds. */
  deadline: number;
  models: string[];
}

/** EC2's own words for why it made no instance. */
export interface Refusal {
  code: string;
  message: string;
}

export interface Instance {
  id: string;
  attempt: string;
  deadline: number;
  /** It is shutting down or terminated, and is no longer billed. */
  gone: boolean;
}

/** Only ever this stack's instances. */
export interface Instances {
  launch(request: LaunchRequest): Promise<{ id: string; address: string } | { refusal: Refusal }>;
  list(attempt?: string): Promise<Instance[]>;
  terminate(id: string): Promise<void>;
}

export interface Ec2Host {
  kind: "ec2";
  gateway: Gateway;
  instances: Instances;
  /** One in each zone. */
  subnets: string[];
  maxGpus: number;
  maxGpuHours: number;
  /** This region's prices over those of us-east-1. */
  priceFactor: number;
}

export type Host = Ec2Host | { kind: "own"; gateway: Gateway } | { kind: "none" };

export class GpuUnavailable extends RunError {
  override readonly name = "GpuUnavailable";
}

export const isHosted = (spec: ModelSpec): boolean => spec.provider === "ollama";

export const hostedModels = (task: Task): ModelSpec[] => modelsOfRun(task).filter(isHosted);
