/** Sends notices to the stack's SNS topic and to EventBridge. */
import { type EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { PublishCommand, type SNSClient } from "@aws-sdk/client-sns";
import { detailTypeOf, EVENT_SOURCE, type Notice, noticeSubject, noticeText } from "./notice.ts";
import type { CloudPorts } from "./ports.ts";

export interface NoticeTargets {
  sns: SNSClient;
  eventBridge: EventBridgeClient;
  topicArn: string;
  /** Lets subscribers tell which stack an event came from. */
  runMachineArn: string;
}

async function publish({ sns, topicArn }: NoticeTargets, notice: Notice): Promise<void> {
  await sns.send(
    new PublishCommand({
      TopicArn: topicArn,
      Subject: noticeSubject(notice),
      MessageStructure: "json",
      Message: JSON.stringify({ default: JSON.stringify(notice), email: noticeText(notice) }),
    }),
  );
}

async function putEvent({ eventBridge, runMachineArn }: NoticeTargets, notice: Notice): Promise<void> {
  const entry = { Source: EVENT_SOURCE, DetailType: detailTypeOf(notice), Resources: [runMachineArn] };
  const { FailedEntryCount, Entries } = await eventBridge.send(
    new PutEventsCommand({ Entries: [{ ...entry, Detail: JSON.stringify(notice) }] }),
  );
  // PutEvents returns HTTP 200 even when it fails to accept an entry.
  if (FailedEntryCount) throw new Error(`EventBridge did not take the notice (${Entries?.[0]?.ErrorCode}).`);
}

export const awsNotices =
  (targets: NoticeTargets): CloudPorts["send"] =>
  (channel, notice) =>
    (channel === "topic" ? publish : putEvent)(targets, notice);
