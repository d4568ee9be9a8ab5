import type { Gateway } from "./gateway-protocol.ts";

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
export interface LaunchError {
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
  launch(request: LaunchRequest): Promise<{ id: string; address: string } | { refusal: LaunchError }>;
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
